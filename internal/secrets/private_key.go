package secrets

import "strings"

// armorLine matches a BEGIN or END line, or a header of an encrypted or a PGP key.
var armorLine = newPatternList(`-----|(?i:Proc-Type|DEK-Info|Version|Comment):`)

// singleTokenLine matches a line that has only one run of base64, with any quotes, comment marker or "\n" around it.
var singleTokenLine = newPatternList(`^[^\w]*[A-Za-z0-9+/=]*[A-Za-z0-9][A-Za-z0-9+/=]*(?:\\[rn]|[^\w(])*$`)

// splitPrivateKeys removes from each private key the lines that cannot be part of one. The rule matches any text
// between a BEGIN and an END line, so its mask would otherwise hide the source code between two such constants.
func splitPrivateKeys(content string, found []Secret) (parts []Secret) {
	for _, secret := range found {
		value := content[secret.Start:secret.End]
		if secret.Rule != "private-key" || !strings.HasPrefix(value, "-----") {
			parts = append(parts, secret)
			continue
		}
		part, followsKeyLine, followsKeyMaterial := secret, false, false
		part.End = part.Start
		for line := range strings.Lines(value) {
			isBlank, hasKeyMaterial := strings.TrimSpace(line) == "", HasKeyMaterial(line)
			// A key's last line, and a PGP key's checksum, are too short to be recognised as key material.
			isKeyLine := isBlank || hasKeyMaterial || followsKeyMaterial || armorLine.match(line) ||
				followsKeyLine && singleTokenLine.match(line)
			if !isBlank {
				followsKeyLine, followsKeyMaterial = isKeyLine, hasKeyMaterial
			}
			if !isKeyLine && part.Start < part.End {
				parts = append(parts, part)
			}
			if part.End += len(line); !isKeyLine {
				part.Start = part.End
			}
		}
		if part.Start < part.End {
			parts = append(parts, part)
		}
	}
	return parts
}
