package fakeprovider

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// GenerateText returns the reply to a call whose handler sets no text: a few sentences that are unique to the call,
// or an instance of the call's schema. In an instance, an array of an enum lists every value once, and other
// arrays have three items; an enum takes its first value, or its last under the name "weakest"; numbers are 8 and
// booleans true.
func GenerateText(c Call) string {
	g := generator{callIndex: c.Index, random: rand.New(rand.NewPCG(1, uint64(c.Index)))}
	if c.Schema != nil {
		return g.generateInstance("", gjson.ParseBytes(c.Schema))
	}
	return fmt.Sprintf("Start with the %s. The main risk lies in the %s. Measure the %s before going further.",
		g.generatePhrase(), g.generatePhrase(), g.generatePhrase())
}

type generator struct {
	callIndex, phraseCount int
	random                 *rand.Rand
}

var words = [...]string{
	"backlog", "billing", "budget", "cache", "calendar", "capacity", "catalogue", "checkout", "contract", "dashboard",
	"deadline", "delivery", "demand", "export", "feedback", "forecast", "gateway", "handover", "hiring", "import",
	"inventory", "invoice", "latency", "launch", "ledger", "licence", "margin", "migration", "onboarding", "outage",
	"partner", "payroll", "pilot", "pipeline", "pricing", "prototype", "queue", "refund", "release", "renewal",
	"roadmap", "rollback", "schedule", "search", "shipping", "staffing", "storage", "supplier", "support", "survey",
	"training", "trial", "upgrade", "warehouse", "warranty", "workshop",
}

// generatePhrase returns a unique phrase that shares few words with any other, so that deduplication keeps it.
func (g *generator) generatePhrase() string {
	word := func() string { return words[g.random.IntN(len(words))] }
	g.phraseCount++
	return fmt.Sprintf("%s %s %s c%dn%d", word(), word(), word(), g.callIndex, g.phraseCount)
}

func (g *generator) generateInstance(name string, schema gjson.Result) string {
	if values := schema.Get("enum").Array(); len(values) > 0 {
		if name == "weakest" {
			return values[len(values)-1].Raw
		}
		return values[0].Raw
	}
	var parts []string
	switch schema.Get("type").Str {
	case "object":
		schema.Get("properties").ForEach(func(key, property gjson.Result) bool {
			parts = append(parts, key.Raw+":"+g.generateInstance(key.Str, property))
			return true
		})
		return "{" + strings.Join(parts, ",") + "}"
	case "array":
		if values := schema.Get("items.enum"); values.Exists() {
			return values.Raw
		}
		// Objects with an enum id encode a map, which has each key once.
		for _, id := range schema.Get("items.properties.id.enum").Array() {
			item, _ := sjson.SetRaw(g.generateInstance("", schema.Get("items")), "id", id.Raw)
			parts = append(parts, item)
		}
		for len(parts) < 3 && !schema.Get("items.properties.id.enum").Exists() {
			parts = append(parts, g.generateInstance("", schema.Get("items")))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case "integer", "number":
		return "8"
	case "boolean":
		return "true"
	}
	return `"` + g.generatePhrase() + `"`
}
