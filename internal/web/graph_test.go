package web

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestGraphLayoutInvariants(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		nodes := []graphNode{{Name: "0"}, {Name: "1", DependsOn: []string{"0"}}}
		for i := range random.IntN(20) {
			added := graphNode{Name: strconv.Itoa(i + 2)}
			for range random.IntN(3) {
				added.DependsOn = append(added.DependsOn, strconv.Itoa(random.IntN(i+2)))
			}
			nodes = append(nodes, added)
		}
		random.Shuffle(len(nodes), func(a, b int) { nodes[a], nodes[b] = nodes[b], nodes[a] })

		g := layOutGraph(nodes)

		occupied, edgeCount := map[[2]int]bool{}, 0
		for _, n := range g.Nodes {
			require.False(t, occupied[[2]int{n.X, n.Y}])
			require.True(t, n.X+nodeWidth <= g.Width && n.Y+nodeHeight <= g.Height)
			occupied[[2]int{n.X, n.Y}], edgeCount = true, edgeCount+len(n.DependsOn)
			for _, name := range n.DependsOn {
				require.Less(t, findFirstMatch(g.Nodes, func(other graphNode) bool { return other.Name == name }).X, n.X)
			}
		}
		require.Len(t, g.Edges, edgeCount)
	}
}

func TestGraphAlignsDependencyChains(t *testing.T) {
	nodes := layOutGraph([]graphNode{{Name: "a"}, {Name: "alone"}, {Name: "b"}, {Name: "b2", DependsOn: []string{"b"}},
		{Name: "a2", DependsOn: []string{"a"}}}).Nodes

	assert.Equal(t, []int{nodes[2].Y, nodes[0].Y}, []int{nodes[3].Y, nodes[4].Y})
}

func TestSequenceExportEscapesHTML(t *testing.T) {
	record, err := exportHTML(run.Envelope{Kind: run.Sequence, Status: run.Rejected, Result: json.RawMessage(`{
		"steps": [{"name": "<b>scan", "status": "rejected", "blocking": 1, "coverage": null, "data": {"note": "<b>"}},
			{"name": "ship", "status": "skipped", "dependsOn": ["<b>scan"]}],
		"findings": [{"file": "<b>.go", "line": 7, "severity": "high", "message": "<b>", "blocking": true}]}`)})

	require.NoError(t, err)
	for _, expected := range []string{`class="graph scale-to-fit"`, "&lt;b&gt;.go:7", "1 blocking", "coverage: not measured"} {
		assert.Contains(t, record, expected)
	}
	assert.NotContains(t, record, "<b>")
	assert.NotContains(t, record, "Passed")
}
