package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/starter"
)

func (a *app) newSetupCommands() []*cobra.Command {
	return []*cobra.Command{a.newCouncilsCommand(), a.newPersonasCommand(), a.newModelsCommand(), a.newDoctorCommand(),
		a.newLoginCommand(), a.newLogoutCommand(),
		a.newInstallCommand(), a.newMCPCommand(), a.newTrustCommand()}
}

func (a *app) newCouncilsCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("councils", "List the councils", cobra.NoArgs,
		func(_ context.Context, client *starter.Client, _ []string) error {
			roster, err := client.Roster()
			if err != nil {
				return err
			}
			var rows [][]string
			for _, council := range roster.Councils {
				rows = append(rows, []string{council.ID, strings.Join(council.Seats, ", "), council.Description})
			}
			return a.printResult(map[string]any{"councils": roster.Councils},
				markdown.FormatTable([]string{"Council", "Seats", "For"}, rows))
		}))
}

func (a *app) newPersonasCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("personas", "List the personas", cobra.NoArgs,
		func(_ context.Context, client *starter.Client, _ []string) error {
			roster, err := client.Roster()
			if err != nil {
				return err
			}
			var rows [][]string
			for _, persona := range roster.Personas {
				rows = append(rows, []string{persona.ID, persona.Name, persona.Stance, persona.Speciality})
			}
			return a.printResult(map[string]any{"personas": roster.Personas},
				markdown.FormatTable([]string{"Persona", "Name", "Stance", "Speciality"}, rows))
		}))
}
