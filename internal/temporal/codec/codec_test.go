package codec

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeyRotationAndTamperDetection(t *testing.T) {
	oldKey, newKey := strings.Repeat("A", 43)+"=", strings.Repeat("B", 42)+"A="
	load := func(keys string) Codec {
		codec, err := Load(keys, "")
		require.NoError(t, err)
		return codec
	}
	large := strings.Repeat("<secret>", 1<<17)
	payload, err := load(oldKey).NewDataConverter().ToPayload(large)
	require.NoError(t, err)
	assert.Less(t, len(payload.GetData()), 1<<16, "it is compressed before it is encrypted")

	var decoded string
	require.NoError(t, load(newKey+","+oldKey).NewDataConverter().FromPayload(payload, &decoded))
	assert.Equal(t, large, decoded)
	assert.ErrorContains(t, load(newKey).NewDataConverter().FromPayload(payload, &decoded), load(oldKey).KeyID())
	payload.Data[20]++
	assert.Error(t, load(oldKey).NewDataConverter().FromPayload(payload, &decoded))

	_, err = Load("hunter2", "")
	assert.ErrorContains(t, err, "openssl rand")
}
