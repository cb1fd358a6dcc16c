# Functions whose results depend only on their arguments. The checker flags them
# because reflection, pools and caches lead it into the Go runtime.
decls:
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  encoding/json.Valid: false
  (*encoding/json.Decoder).Decode: false
  (*encoding/json.Encoder).Encode: false
  errors.As: false
  errors.AsType: false
  errors.Is: false
  fmt.Appendf: false
  fmt.Errorf: false
  fmt.Sprint: false
  crypto/sha256.Sum256: false
  golang.org/x/text/unicode/norm.Form.String: false
