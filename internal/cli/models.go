package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/starter"
)

func (a *app) newModelsCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("models", "List the usable models and their prices", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			list, err := client.Models(ctx)
			if err != nil {
				return err
			}
			for _, warning := range list.Warnings {
				a.printNotice("Warning: %s", warning)
			}
			var rows [][]string
			for _, model := range list.Models {
				rows = append(rows, formatModelRow(model))
			}
			return a.printResult(list, markdown.FormatTable([]string{"Model", "USD in / out", "Context", "Notes"}, rows))
		}))
}

func formatModelRow(model starter.ModelInfo) []string {
	var notes []string
	if model.IsDefault {
		notes = append(notes, "default")
	}
	if model.Local {
		notes = append(notes, "local")
	}
	if model.IsPriceEstimated {
		notes = append(notes, "estimated price")
	}
	if model.ShutdownDate != "" {
		notes = append(notes, "ends "+model.ShutdownDate)
	}
	contextTokens := ""
	if model.ContextTokens > 0 {
		contextTokens = strconv.Itoa(model.ContextTokens)
	}
	price := fmt.Sprintf("%g / %g", model.InputPrice, model.OutputPrice)
	return []string{text.EscapeMarkdown(model.Provider + "/" + model.ID), price, contextTokens, strings.Join(notes, ", ")}
}
