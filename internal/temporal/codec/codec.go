// Package codec turns values into Temporal payloads: large ones compressed, and
// all of them encrypted when the user supplies a key.
package codec

import (
	"context"
	"net/http"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Codec is one deployment's payload encoding. The zero value does not encrypt.
type Codec struct{ keys keyring }

func (c Codec) newCodecChain() []converter.PayloadCodec {
	// Temporal encodes from last to first, so compression comes before encryption.
	return []converter.PayloadCodec{c.keys, compressor{converter.NewZlibCodec(converter.ZlibCodecOptions{})}}
}

// NewDataConverter is the data converter for clients and workers.
func (c Codec) NewDataConverter() converter.DataConverter {
	workflowChain := c.newCodecChain()
	workflowChain[0] = panickingKeyring{c.keys}
	return contextAwareConverter{
		converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), c.newCodecChain()...),
		converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), workflowChain...),
	}
}

// contextAwareConverter uses a different converter inside a workflow. There, a decoding error would fail the run
// permanently, although another worker, or this one later, may have the key.
type contextAwareConverter struct {
	converter.DataConverter
	inWorkflow converter.DataConverter
}

func (d contextAwareConverter) WithWorkflowContext(workflow.Context) converter.DataConverter {
	return d.inWorkflow
}

func (d contextAwareConverter) WithContext(context.Context) converter.DataConverter { return d }

type panickingKeyring struct{ keyring }

func (h panickingKeyring) Decode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	decrypted, err := h.keyring.Decode(payloads)
	if err != nil {
		panic(err) // This fails the workflow task, which Temporal retries, and leaves the run open.
	}
	return decrypted, nil
}

// NewFailureConverter is the failure converter. With a key, it encrypts error messages too.
func (c Codec) NewFailureConverter() converter.FailureConverter {
	return temporal.NewDefaultFailureConverter(temporal.DefaultFailureConverterOptions{
		DataConverter: c.NewDataConverter(), EncodeCommonAttributes: len(c.keys) > 0,
	})
}

// NewHTTPHandler is a codec endpoint for the Temporal UI and CLI. It checks no credentials.
func (c Codec) NewHTTPHandler() http.Handler {
	return converter.NewPayloadCodecHTTPHandler(c.newCodecChain()...)
}

// minCompressedPayloadBytes leaves small payloads uncompressed and readable. Larger ones are compressed, because
// JSON escaping can expand 1 MiB of text beyond the 2 MiB payload limit.
const minCompressedPayloadBytes = 256 << 10

type compressor struct{ converter.PayloadCodec }

func (c compressor) Encode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	for _, payload := range payloads {
		if len(payload.GetData()) >= minCompressedPayloadBytes {
			return c.PayloadCodec.Encode(payloads)
		}
	}
	return payloads, nil
}
