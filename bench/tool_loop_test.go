package bench

import (
	"fmt"
	"testing"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
)

// BenchmarkToolLoopBill prices the 8-turn loops of a debate's openings. Each turn reads a file of 12,000 bytes.
func BenchmarkToolLoopBill(b *testing.B) {
	const toolTurnCount = 7
	for _, provider := range []string{"openai", "anthropic", "deepseek"} {
		b.Run(provider, func(b *testing.B) {
			env := harness.New(b, provider)
			env.Models.CacheBySchema()
			for index := range toolTurnCount {
				env.WriteFile(fmt.Sprintf("part%d.txt", index), generateText(12_000))
			}
			env.Models.Handle(func(call fakeprovider.Call) (response fakeprovider.Response) {
				if index := len(call.ToolResults); call.CanCallTools && index < toolTurnCount {
					response.ToolCalls = []fakeprovider.ToolCall{
						{Name: "read_file", Arguments: fmt.Sprintf(`{"path":"part%d.txt"}`, index)}}
				}
				return response
			})

			env.Run("debate", question, "--rounds", "0", "--repo").RequireSuccess()

			var billedTokens, totalTokens float64
			for _, call := range env.GetCalls("speech") {
				billedTokens, totalTokens = billedTokens+call.WeightedInputTokens, totalTokens+float64(call.InputTokens)
			}
			recordRow(b, "", fmt.Sprintf("%.0f tokens", billedTokens),
				fmt.Sprintf("%.0f tokens, uncached", totalTokens),
				billedTokens/totalTokens, 0.4, "x")
		})
	}
}
