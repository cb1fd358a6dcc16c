package catalog

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEntryDates(t *testing.T) {
	changeTime := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	entry := Entry{ShutdownDate: "2027-03-01", Prices: []DatedPrice{
		{Price: Price{Input: 1}},
		{Price: Price{Input: 2}, EffectiveAt: changeTime},
	}}
	t.Run("before the change", func(t *testing.T) {
		assert.Equal(t, Price{Input: 1}, entry.GetPrice(changeTime.Add(-time.Second)))
		assert.False(t, entry.IsRetired(changeTime.Add(-time.Second)))
	})
	t.Run("at the change", func(t *testing.T) {
		assert.Equal(t, Price{Input: 2}, entry.GetPrice(changeTime))
		assert.True(t, entry.IsRetired(changeTime))
	})
}

func TestFind(t *testing.T) {
	for _, expected := range GetEntries() {
		actual, isFound := Find(expected.Provider, expected.ID+"-20991231")
		assert.True(t, isFound, expected.ID)
		assert.Equal(t, expected, actual)
	}
	_, isFound := Find("openrouter", "absent/model")
	assert.False(t, isFound)
}
