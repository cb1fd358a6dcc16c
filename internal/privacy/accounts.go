package privacy

import (
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

// ibanCountries lists the countries whose IBANs have each length.
var ibanCountries = [...]string{
	15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK",
	21: "CH HR LI LV", 22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL",
	24: "AD CZ ES MD PK RO SA SE SK TN VG", 25: "LY PT ST", 26: "DZ IR IS TR",
	27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB MA NI PL SV",
	29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}

func findIBANs(s string) (found []span) {
	for i := 0; i+4 < len(s); i++ {
		if !ascii.IsDigit(s[i+2]) || !ascii.IsDigit(s[i+3]) || !ascii.IsLetter(s[i]) || !ascii.IsLetter(s[i+1]) ||
			ascii.IsAlnum(ascii.GetByte(s, i-1)) {
			continue
		}
		country := strings.ToUpper(s[i : i+2])
		for length, countries := range ibanCountries {
			if !strings.Contains(countries, country) {
				continue
			}
			iban, end := readGroupedAlnum(s, i, length)
			if len(iban) == length && !ascii.IsAlnum(ascii.GetByte(s, end)) && computeMod97(iban[4:]+iban[:4]) == 1 {
				found = append(found, span{IBAN, i, end})
			}
		}
	}
	return found
}

// readGroupedAlnum reads up to n letters and digits, skipping the separators between groups.
func readGroupedAlnum(s string, start, n int) (compact string, end int) {
	var characters []byte
	for end = start; len(characters) < n; end++ {
		if c := ascii.GetByte(s, end); ascii.IsAlnum(c) {
			characters = append(characters, c)
		} else if !ascii.IsOneOf(c, " -.\n") || !ascii.IsAlnum(ascii.GetByte(s, end+1)) {
			break
		}
	}
	return strings.ToUpper(string(characters)), end
}

func computeMod97(s string) (remainder int) {
	for _, c := range []byte(s) {
		if ascii.IsDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	return remainder
}

var (
	cardCues = newWordSet("card cards cc ccn credit debit visa mastercard amex maestro discover jcb diners pan " +
		"tarjeta tarjetas kart karti kartim kartimin kartimi kartinin kartiniz kartin kartla kartimla kredi")
	cardLayoutPattern = text.NewLazyRegexp(
		`^dddd(?:(?: dddd){2,3}(?: d{1,3})?|(?:-dddd){2,3}(?:-d{1,3})?|(?:\.dddd){3}|[ -]d{6}[ -]d{4,5})$`,
	)
	// cardIssuerPattern matches the prefixes and lengths of the large card networks.
	cardIssuerPattern = text.NewLazyRegexp(`^(?:(?:4\d|5[1-5]|2[2-7]|35|6[0245]|97)\d{14}|3[47]\d{13}|3[068]\d{12})$`)
)

func (n *numberCandidate) isCard() bool {
	if len(n.digits) < 12 || len(n.digits) > 19 || strings.Count(n.digits, n.digits[:1]) == len(n.digits) {
		return false
	}
	// A mistyped number fails the checksum, but still discloses the other digits.
	if !isLuhnValid(n.digits) &&
		(len(n.digits) < 15 || !cardCues.has(n.getLabel()) || !cardIssuerPattern().MatchString(n.digits)) {
		return false
	}
	isUngrouped := n.layout == strings.Repeat("d", len(n.digits))
	if !isUngrouped && !cardLayoutPattern().MatchString(n.layout) {
		return false
	}
	// Exclude Unix times in milli-, micro- and nanoseconds. Card numbers that start with 1 have 15 digits.
	if n.digits[0] == '0' || n.digits[0] == '1' && len(n.digits) != 15 {
		return false
	}
	if n.hasNonPersonalLabel() {
		return false
	}
	return n.hasCue(cardCues, 8) ||
		cardIssuerPattern().MatchString(n.digits) && !n.inTable && (!isUngrouped || !n.isInCode())
}

func isLuhnValid(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

var ssnCues = newWordSet("ssn ssns social itin taxpayer")

func (n *numberCandidate) isSSN() bool {
	if len(n.digits) != 9 {
		return false
	}
	area, group, serial := n.digits[:3], n.digits[3:5], n.digits[5:]
	if area == "000" || area == "666" || group == "00" || serial == "0000" {
		return false
	}
	switch n.layout {
	case "ddd-dd-dddd":
		return n.hasCue(ssnCues, 5) || area[0] != '9' && !n.hasNonPersonalLabel() && !n.hasCue(phoneCues, 2)
	case "ddd dd dddd", "ddd.dd.dddd", "ddddddddd":
		return n.hasCue(ssnCues, 4)
	}
	return false
}

var turkishIDCues = newWordSet("tc tckn tckno kimlik kimligi kimligim vatandaslik national identity")

// isTurkishID checks the two check digits of a T.C. kimlik number.
func (n *numberCandidate) isTurkishID() bool {
	if len(n.digits) != 11 || n.digits[0] == '0' {
		return false
	}
	var sums [2]int
	for i := range 9 {
		sums[i%2] += int(n.digits[i] - '0')
	}
	tenthDigit := (sums[0]*7 + sums[1]*9) % 10
	if n.digits[9:] != strconv.Itoa(tenthDigit)+strconv.Itoa((sums[0]+sums[1]+tenthDigit)%10) {
		return false
	}
	return n.hasCue(turkishIDCues, 5) || len(n.layout) == 11 && !n.inTable && !n.isInCode() && !n.hasNonPersonalLabel()
}

var (
	spanishIDPattern = text.NewLazyRegexp(
		`^(?i:([XYZ])[ -]?(\d\.?\d{3}\.?\d{3})|(\d{1,2}\.?\d{3}\.?\d{3}))([ -]?)([A-Za-z])\b`,
	)
	spanishIDCues = newWordSet("dni nie nif documento identidad id")
)

// findSpanishIDs finds DNI and NIE numbers by their check letter.
func findSpanishIDs(s string) (found []span) {
	for i := range len(s) {
		canStart := ascii.IsDigit(s[i]) || 'x' <= s[i]|0x20 && s[i]|0x20 <= 'z'
		if !canStart || ascii.IsWord(ascii.GetByte(s, i-1)) {
			continue
		}
		window := s[i:min(len(s), i+len("X-1.234.567-L."))]
		if countDigits(window) < 7 || !strings.ContainsFunc(window[7:], func(r rune) bool {
			return ascii.IsLetter(byte(r))
		}) {
			continue
		}
		m := spanishIDPattern().FindStringSubmatch(window)
		if m == nil || !isDelimited(s, i, i+len(m[0])) {
			continue
		}
		digits := extractDigits(m[2] + m[3])
		if m[1] != "" {
			digits = strconv.Itoa(strings.Index("XYZ", strings.ToUpper(m[1]))) + digits
		}
		value, _ := strconv.Atoi(digits)
		if !strings.EqualFold(m[5], "TRWAGMYFPDXBNJZSQVHLCKE"[value%23:][:1]) {
			continue
		}
		isCanonical := len(digits) == 8 && ascii.IsUpper(m[5][0]) && m[4] != " " && value > 0
		if isCanonical || spanishIDCues.hasAnyOfFirst(getWordsBefore(s, i), 4) {
			found = append(found, span{NationalID, i, i + len(m[0])})
		}
	}
	return found
}
