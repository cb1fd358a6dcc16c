package web

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/calibration"
	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/run"
)

func TestCalibrationPlot(t *testing.T) {
	for name, test := range map[string]struct {
		accuracies, costsUSD []float64
		expectedCostLabel    string
	}{
		"recorded answers":  {[]float64{0.7, 0.71, 0.5}, nil, "Calls per question"},
		"local models":      {[]float64{1, 1}, []float64{0, 0}, "Calls per question"},
		"priced models":     {[]float64{0.8, 0.6}, []float64{0.004, 0.00001}, "Cost per 1,000 questions"},
		"no correct answer": {[]float64{0}, nil, "Calls per question"},
	} {
		t.Run(name, func(t *testing.T) {
			dataset := calibrationtest.NewPanel(4, test.accuracies...).GenerateDataset(1, 100)
			dataset.Models[0], dataset.MeanCostsUSD = "<script>model", test.costsUSD
			report, _ := calibration.BuildReport(dataset, calibration.Options{})
			view := buildCalibrationView(report)
			assert.Equal(t, test.expectedCostLabel, view.Plot.CostLabel)
			for _, row := range view.Rows {
				assert.InDelta(t, 0.5, row.X, 0.5, row.Name)
				assert.InDelta(t, 0.5, row.Y, 0.5, row.Name)
			}
			assert.InDelta(t, view.Rows[0].Y, view.Plot.Baseline, 1e-9)

			result, err := json.Marshal(report)
			require.NoError(t, err)
			html, err := exportHTML(run.Envelope{Kind: run.Calibration, Status: run.Completed, Result: result})
			require.NoError(t, err)
			assert.Contains(t, html, "&lt;script&gt;model")
			assert.NotContains(t, html, "<script>model")
		})
	}
}
