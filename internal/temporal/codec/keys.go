package codec

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// KeyVariable is the environment variable that holds the keys for a cluster.
const KeyVariable = "CONCLAVE_CODEC_KEY"

const (
	encryptedEncoding = "binary/encrypted"
	metadataKeyID     = "encryption-key-id"
	keyBytes          = 32
)

// Load returns the codec for the keys in list, or else for those in keyFile, or else one that does not
// encrypt. The first key encrypts; any of them decrypts.
func Load(list, keyFile string) (Codec, error) {
	source := KeyVariable
	if list == "" && keyFile != "" {
		data, err := os.ReadFile(keyFile)
		if err == nil {
			list, err = text.Decode(data)
		}
		if err != nil {
			return Codec{}, run.Invalid("codecKeyFile: %v", err)
		}
		source = keyFile
	} else if list == "" {
		return Codec{}, nil
	}
	errMalformed := run.Invalid("%s must contain keys of %d random bytes in base64, "+
		"as from `openssl rand -base64 %[2]d`", source, keyBytes)
	var keys keyring
	for encoded := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		secret, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(secret) != keyBytes {
			return Codec{}, errMalformed
		}
		block, err := aes.NewCipher(secret)
		if err != nil {
			return Codec{}, err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return Codec{}, err
		}
		keys = append(keys,
			key{id: deriveValue(secret, "key id")[:12], token: deriveValue(secret, "endpoint token"), AEAD: aead})
	}
	if len(keys) == 0 {
		return Codec{}, errMalformed
	}
	return Codec{keys}, nil
}

// KeyID names the key that encrypts; it is empty when there is none.
func (c Codec) KeyID() string {
	if len(c.keys) == 0 {
		return ""
	}
	return c.keys[0].id
}

// GetPayloadKeyID returns the id of the key that encrypted a payload, or "" for plaintext.
func GetPayloadKeyID(payload *commonpb.Payload) string {
	return string(payload.GetMetadata()[metadataKeyID])
}

// Token returns a credential for the codec endpoint, derived from the encryption key.
func (c Codec) Token() string {
	if len(c.keys) == 0 {
		return ""
	}
	return c.keys[0].token
}

func deriveValue(secret []byte, purpose string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("conclave " + purpose))
	return hex.EncodeToString(mac.Sum(nil))
}

type key struct {
	id, token string
	cipher.AEAD
}

// keyring encrypts with AES-256-GCM. Plaintext payloads pass through Decode, so that runs that predate
// the key, and input from Temporal's CLI, stay readable.
type keyring []key

func (k keyring) Encode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	if len(k) == 0 {
		return payloads, nil
	}
	encryptedPayloads := make([]*commonpb.Payload, len(payloads))
	for i, payload := range payloads {
		plaintext, err := proto.Marshal(payload)
		if err != nil {
			return nil, err
		}
		encryptedPayloads[i] = &commonpb.Payload{Data: k[0].Seal(nil, nil, plaintext, nil),
			Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encryptedEncoding),
				metadataKeyID: []byte(k[0].id)}}
	}
	return encryptedPayloads, nil
}

func (k keyring) Decode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	decrypted := slices.Clone(payloads)
	for i, payload := range payloads {
		if string(payload.GetMetadata()[converter.MetadataEncoding]) != encryptedEncoding {
			continue
		}
		id := GetPayloadKeyID(payload)
		index := slices.IndexFunc(k, func(known key) bool { return known.id == id })
		if index < 0 {
			return nil, fmt.Errorf("the run is encrypted with key %q, which is in neither %s nor codecKeyFile", id,
				KeyVariable)
		}
		plaintext, err := k[index].Open(nil, nil, payload.GetData(), nil)
		if err != nil {
			return nil, fmt.Errorf("decrypt a payload: %w", err)
		}
		decrypted[i] = &commonpb.Payload{}
		if err := proto.Unmarshal(plaintext, decrypted[i]); err != nil {
			return nil, err
		}
	}
	return decrypted, nil
}
