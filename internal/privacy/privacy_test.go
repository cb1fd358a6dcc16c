package privacy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nyaruka/phonenumbers/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/secrets"
)

const githubToken = "ghp_" + "Zk3Qm8Xv1Lp9Rt5Wy2" + "Bn7Cd4Fg6Hj0Ks8Ua1"

// examples enclose each expected finding in « and ». No other finding is allowed.
var examples = map[string][]string{
	Email: {
		"😀 Write to «ana.perez+tax@example.com».",
		"<«o'neil@mail.example.co.za»>, '«b@corp.internal»'",
		"Escríbeme a «josé.muñoz@ejemplo.es», por favor",
		"«ayşe@örnek.com.tr»'ye yazın",
		"«ａｎａ＠ｅｘａｍｐｌｅ．ｃｏｍ»",
		`{"to":"Hi,\n«ana@example.org»\n"}`,
		"https://host/?to=«ana%40example.org»&a=1",
		"请联系«ana@example.com»谢谢",
		"«ana\u200b@example.com»",
		"https://example.com,«ana@example.com»",
	},
	Phone: {
		"«(415) 555-0132» or «415-555-0133» «415.555.0134»",
		"«+1 415 555 0132 ext. 12».",
		"«+14155550132»",
		"«+44 (0)20 7946 0958»",
		"In 2020 «415-555-0132» was mine",
		"Call me at «555-0132»—thanks",
		"my number is «4155550132»",
		`{"homePhone": "«4155550132»"}`,
		"«415‑555‑0132», «＋３４　６１２　３４５　６７８»",
		"«+34\u00a0612\u00a0345\u00a0678»",
		"«415–555–0132»",
		"«020 7946 0958»",
		"«1-800-555-0199»",
		"Mi móvil es el «612345678».",
		"Llámame al «612 34 56 78» mañana",
		"Estoy en el «912 345 678».",
		"(«+34 612 345 678»)",
		"Beni «0532 123 45 67»'den ara",
		"«0 (212) 555 12 34»",
		"«05321234567» numaralı hat",
		"Cep: «5321234567»",
		"«(+90) 532 123 45 67»",
		"Call «4155550132» or see phone-«415-555-0133» (ana, «415 555 0134»)",
		"a / «+905321234567» / b",
		"Mi número es «612345678» y el de casa «699887766»",
		"«555 0132» office\n«555 0133»-Fax",
		"Tel.«4155550132»",
		"Reach her on «07700 900123».",
		"I can't get through on «415 555 0132» today",
	},
	CreditCard: {
		"«4111 1111 1111 1111» 12/27 123",
		"pay with «5555-5555-5555-4444».",
		"«378282246310005»",
		"«3782 822463 10005»",
		"Use «4111111111111111», please",
		"tarjeta «４１１１ １１１１ １１１１ １１１１»",
		"«9792 0200 0000 0001» numaralı kart",
		"card_number=«4222222222222»",
		"ana,«4111111111111111»,12/27",
		"«4111 1111 1111 1111» «5555 5555 5555 4444»",
		"Refund order 12 to card no «4111111111111111»",
	},
	IBAN: {
		"«GB82 WEST 1234 5698 7654 32» IS MINE",
		"cuenta «ES91 2100 0418 4502 0005 1332».",
		"«TR330006100519786457841326»'ya",
		"«de89370400440532013000»",
	},
	SSN: {"It is «536-22-8726».", "ssn_«536228726»", "SSN: «536228726»", "social security number «536 22 8726»",
		"«123-45-6789»"},
	NationalID: {"DNI «12345678Z»", "con «12.345.678-Z» y «X1234567L».", "dni: «12345678 z»", "My id is «10000000146»",
		"TC kimlik no: «10000000146»", "«10000000146» olarak kayıtlı"},
	IPAddress: {
		"from «203.0.113.7»:443 and «192.168.1.10».",
		"IP «1.2.3.4»",
		"[«2001:db8::8a2e:370:7334»]:80",
		"src:«2001:0db8:85a3:0000:0000:8a2e:0370:7334».",
		"http://«198.51.100.23»/a",
		"::ffff:«203.0.113.7»",
		"«203.0.113.7»-«203.0.113.9»",
	},
	StreetAddress: {
		"I live at «221B Baker Street, London NW1 6XE». Please write.",
		"«1600 Pennsylvania Avenue NW, Washington, DC 20500»",
		"«350 5th Ave., Apt #4\nNew York, NY 10118»\nPlease send it",
		"ship to «12 elm street» today",
		"«742 Evergreen Terrace», and then",
		"Vivo en la «Calle de Alcalá, 42, 3º B, 28014 Madrid».",
		"«C/ Mayor nº 5»",
		"en «Avda. de la Constitución 12» desde ayer",
		"«calle mayor 5»",
		"Adresim «Caferağa Mah. Moda Cad. No: 5 Daire: 3 Kadıköy/İstanbul».",
		"«Atatürk Bulvarı No:12», lütfen",
		"«1453. Sokak No 7»",
		"«Bağdat Caddesi 120»",
		"«Flat 3, 9 Kingsway, London WC2B 6XF» and «77 Fairview, Springfield, IL 62704»",
		"«Calle San Juan s/n, 41001 Sevilla»",
		"«Hauptstraße 5, 10115 Berlin»",
		"«5 rue de la Paix»",
		"«P.O. Box 149»",
		"She lives at «Kuusiku 7».",
		"«10 Downing St». Then we left.",
	},
	Secret: {"é «" + githubToken + "»", "masked: «[secret:github-pat]»",
		"postgres://app:«Tr0ub" + "4dor»@db.example.com/app"},
}

// parseMarkedExample returns example without its markers, and the findings that they delimit.
func parseMarkedExample(kind, example string) (string, []Finding) {
	var text []rune
	findings := []Finding{}
	for _, r := range example {
		switch r {
		case '«':
			findings = append(findings, Finding{Type: kind, Start: len(text)})
		case '»':
			findings[len(findings)-1].End = len(text)
		default:
			text = append(text, r)
		}
	}
	return string(text), findings
}

func TestDetect(t *testing.T) {
	for kind, list := range examples {
		for _, example := range list {
			text, expected := parseMarkedExample(kind, example)
			assert.Equal(t, expected, Detect(text), "%s gave %s", example, Redact(text))
		}
	}
}

func TestDetectIgnoresNonPersonalText(t *testing.T) {
	for _, text := range []string{
		"", "1748503543012", "card charged at 1748503543012", "47223179-9330-4259-b66c-f2db26efb20c", "version 1.2.3.4",
		"commit 4111111111111111a94a8fe5ccb19ba61c4c0873", "2026-03-14 09:26:53.589 +0100 INFO call took 1234567 ns",
		"Call me on 2026-03-14 or 14.03.2026", "listening on 127.0.0.1:8080, 0.0.0.0 and [::1]; mask 255.255.255.0; net 10.0.0.0/8",
		"Chrome/120.0.6099.109 Edg/120.0.0.0 v10.2.3.4 see 4.2.1.3", "std::vector a::b dead::beef 00:1a:2b:3c:4d:5e 12:30:45",
		"icon@2x.png lodash@4.17.21 git@github.com:a/b.git ssh://deploy@host.example.com @scope/pkg user@1000.service",
		"4111 1111 1111 1112; GB82 WEST 1234 5698 7654 33; 12345678A; 10000000147; 000-12-3456",
		"pi is 3.4111111111111111, x = -4111111111111111, order id 4111111111111111", "ISBN 978-3-16-148410-0, order 415-555-0132",
		"Cuesta 612 345 678 euros y somos 700 000 000.", "The phone sold 12500000 units in 2019-2020.", "@@ -1,7 +1,8 @@ +12.3456789",
		"There are 3 ways down the road, and 2 more on Wall Street.", "We moved to Paris, 2019. He lives in Madrid 5 days a week.",
		"Add 2 unit tests to test suite 3. The address is 0x7ffe12, sent via HTTP 2.", "Salimos a la calle a las 5. Bu sokak 5 yıldır kapalı.",
		"Thu Feb 04 21:00:57 +1130 2010", "J. Phys. 32 (1999) 7779-7789", "x = +4294967296; SMS_FULL = -2141945303", "db@127.0.0.1", "It was moved to Python 3.",
		"In 2020 Wall Street fell after the 2008 Supreme Court ruling.", "a 100 mile road trip, top 10 high street banks", "my order id is 10000000146",
		"A 2 TB Hard Drive, C/C++ 17, Sprint 12 Road Map", "1 2 3 4 5 6 7 8 9 10 11 12", "Our mobile app has 1200000 downloads",
	} {
		assert.Empty(t, Detect(text), "%s gave %s", text, Redact(text))
	}
}

func TestPhoneNumbersOfAllRegions(t *testing.T) {
	for region := range phonenumbers.GetSupportedRegions() {
		for _, kind := range []phonenumbers.PhoneNumberType{phonenumbers.FIXED_LINE, phonenumbers.MOBILE} {
			number := phonenumbers.GetExampleNumberForTypeInRegion(region, kind)
			if number == nil || len(phonenumbers.GetNationalSignificantNumber(number)) < minDigits {
				continue
			}
			international, national := phonenumbers.Format(number, phonenumbers.INTERNATIONAL),
				phonenumbers.Format(number, phonenumbers.NATIONAL)
			assert.Equal(t, "Try [phone].", Redact("Try "+international+"."), region)
			assert.Equal(t, "Phone: [phone]", Redact("Phone: "+national), region)
		}
	}
}

func TestRedact(t *testing.T) {
	text := "Phone 5550132, ana@example.com, " + githubToken +
		". As I said before in this note, 5550132 works but 15550132 does not."
	require.Equal(t,
		"Phone [phone], [email], [secret]. As I said before in this note, [phone] works but 15550132 does not.",
		Redact(text))
	masked, _ := secrets.Mask(text)
	require.Equal(t, []string{Email, Phone, Secret}, ListTypes(Detect(masked+" b@example.com")))
}

func FuzzDetect(f *testing.F) {
	for kind, list := range examples {
		for _, example := range list {
			text, _ := parseMarkedExample(kind, example)
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, finding := range Detect(text) {
			require.True(t, end <= finding.Start && finding.Start < finding.End, "%+v", finding)
			end = finding.End
		}
		require.LessOrEqual(t, end, utf8.RuneCountInString(text))
		require.True(t, !utf8.ValidString(text) || utf8.ValidString(Redact(text)))
	})
}

func BenchmarkDetect(b *testing.B) {
	for _, input := range []struct{ name, unit string }{
		{"prose", "Should we move the billing service to a queue in 2027, or keep it as it is? Give reasons.\n"},
		{"log", "2026-03-14 09:26:53.589 INFO request 47223179-9330-4259-b66c-f2db26efb20c took 12 ms\n"},
		{"personal", strings.NewReplacer("«", "", "»", "").Replace(strings.Join(slices.Concat(examples[Email], examples[Phone], examples[StreetAddress]), "\n"))},
		{"digits", "1"},
		{"groups", "12 "},
		{"signs", "a@"},
		{"streets", "1 Main Street "},
		{"names", "Priya Raman, born 1988-04-12 "},
		{"cues", "passport born "},
		{"table", "name,ssn\nAda Vale,536228841\n"},
	} {
		for _, size := range []int{10 << 10, 1 << 20} {
			text := strings.Repeat(input.unit, size/len(input.unit))
			b.Run(fmt.Sprintf("%s/%dKB", input.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Detect(text)
				}
			})
		}
	}
}
