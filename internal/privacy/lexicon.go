package privacy

import (
	_ "embed"
	"strings"
)

// lexicon/README.md gives the source and the licence of each list. The lists are parsed on first use.
var (
	//go:embed lexicon/given_names.txt
	givenNameList string
	//go:embed lexicon/surnames.txt
	surnameList string
	//go:embed lexicon/english_words.txt
	englishWordList string

	givenNames   = newWordSet(givenNameList)
	surnames     = newWordSet(surnameList)
	englishWords = newWordSet(englishWordList)
)

var (
	// nonPersonNames are products, places and dates, many of which are also in the name lists.
	nonPersonNames = newWordSet(
		"ada alexa alexis amazon android angular apache apollo apple athena atlas aurora azure bert " +
			"bing cassandra celery claude cloud copilot cortana darwin debian dell django docker eclipse elastic ember erlang " +
			"excel fedora firefox flask gatsby gemini gemma git github gitlab golang google grafana haiku haskell hugo " +
			"intel jaeger jasmine java javascript jenkins jest jira julia kafka kibana kotlin kubernetes linux llama loki " +
			"lua mac maven mercedes microsoft mistral mocha mongo nagios nginx node nova opus oracle pascal perl phoenix " +
			"postgres prometheus python redis ruby rust salesforce scala selenium sentry siri slack solaris sonnet spark " +
			"stripe swift terraform tesla travis ubuntu unicode unix vue watson windows workday zoom " +
			"alen cas chan conn dag del dev eta gerrit huffman lang lea len lex max meta min nan nil nils nix sep sid sys " +
			"tos val api app config http json " +
			"africa alabama alexandria america amsterdam ankara asia atlanta austin australia barcelona berlin boston " +
			"brazil brooklyn california canada carolina chad charlotte chelsea chicago china cleveland dakota dallas " +
			"denver dublin england europe florence florida france geneva georgia germany holland hong houston india kong " +
			"indiana ireland israel istanbul italy japan jordan kenya lima lincoln london madison madrid manchester " +
			"mexico milan montana munich nevada orlando oxford paris poland portland rome russia santiago savannah seattle " +
			"sofia spain sydney texas tokyo toronto turkey valencia victoria vienna virginia washington york " +
			"english french german spanish turkish latin greek roman american european " +
			"january february march april may june july august september october november december jan feb mar apr jun jul " +
			"aug oct nov dec monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun " +
			"el la las los una para por con que del como hola ben bir bu sen",
	)
	// twoLetterNames are given names or surnames. The lists have no word this short.
	twoLetterNames = newWordSet("bo ed jo li lu mo wu xi xu yi yu ng ho hu")
	// unambiguousNames are in englishWords, but are rarely used as words.
	unambiguousNames = newWordSet("john peter mike jack bob sally harry jimmy tom carol molly martin maria anna lee " +
		"smith miller taylor baker cooper carter walker turner murphy")
	// organizationSuffixes end the name of a place, an organization or a concept that is named after a person.
	organizationSuffixes = newWordSet(
		"inc incorporated llc ltd corp corporation company co gmbh group holdings foundation " +
			"institute university college school hospital clinic center centre bank airport station museum library hotel " +
			"street st avenue ave road boulevard square bridge county city island islands river lake bay valley building " +
			"award prize act law algorithm theorem license licence labs microsystems systems software technologies health insurance",
	)
	placePrefixes = newWordSet("san santa santo sao saint st fort port mount lake new los las")
	// placePrepositions precede a single word that is more often a place than a person.
	placePrepositions = newWordSet("in near the a an via using")
	nameParticles     = newWordSet("de del della da das dos di du van von der den ter bin ibn al el la le")
	surnameSuffixes   = []string{
		"sson",
		"sen",
		"dottir",
		"ez",
		"ski",
		"ska",
		"cki",
		"cka",
		"wicz",
		"czyk",
		"vic",
		"vich",
		"ova",
		"eva",
		"ov",
		"ev",
		"enko",
		"oglu",
		"escu",
		"nen",
		"poulos",
		"yan",
		"berg",
		"mann",
		"stein",
		"strom",
		"ini",
		"elli",
		"etti",
		"moto",
		"mura",
	}

	honorifics = newWordSet("mr mrs ms miss mx dr prof professor sir dame madam sr sra srta senor senora dona dra " +
		"sayin bayan herr frau mme")
	// personRoles precede a name, in a sentence or as a label.
	personRoles = newWordSet(
		"patient employee customer client candidate applicant tenant student nurse doctor colleague " +
			"manager beneficiary guardian holder cardholder author owner contact assignee reviewer person " +
			"wife husband partner son daughter kid child mother father brother sister friend boss " +
			"dear hi hello thanks regards sincerely attn paciente empleado empleada cliente hasta calisan",
	)
	nameLabels = newWordSet("name names named surname firstname lastname fullname nombre apellido apellidos llamo " +
		"adim adi soyad soyadi isim ismim")
	// personQualifiers make a name label refer to a person, as in "my name" and "last name".
	personQualifiers = newWordSet("my his her your first last full given family maiden middle legal mi me benim")
	// personPredicates follow the name of a person, and seldom that of a product.
	personPredicates = newWordSet(
		"born said told asked wrote lives lived earns earned died married resigned retired aged " +
			"who nacio nacido nacida vive",
	)

	// sensitiveCues are about health or pay. They exclude words with a technical sense, such as "health" and
	// "disabled".
	sensitiveCues = newWordSet("salary salaries wage wages payslip paycheck severance pension remuneration earns " +
		"depression depressed anxiety bipolar schizophrenia ptsd adhd autism autistic dementia alzheimer epilepsy " +
		"cancer tumor tumour leukemia chemotherapy chemo diabetes diabetic asthma hiv hepatitis covid hypertension " +
		"pregnant pregnancy miscarriage abortion maternity ivf surgery hospitalized hospitalised illness disease " +
		"disability diagnosis medication prescription prescribed therapy therapist psychiatric psychiatrist rehab " +
		"addiction alcoholism overdose suicidal burnout injury injured sick migraine migraines insulin allergy allergic " +
		"salario sueldo nomina depresion ansiedad embarazada embarazo enfermedad enfermo enferma diagnostico " +
		"discapacidad maas maasi depresyon kanser hamile hastalik hastaligi ameliyat teshis tanisi")
	// sensitivePhrases are pairs of words that are not sensitive separately.
	sensitivePhrases = newWordSet("diagnosed-with suffers-from suffering-from treated-for tested-positive mental-health " +
		"medical-leave medical-condition medical-record medical-history heart-attack heart-condition stress-leave " +
		"eating-disorder pay-rise pay-raise pay-cut baja-medica")
	// numericCues are sensitive if a number follows them.
	numericCues = newWordSet("born birthday paid pay bonus raise compensation income earned earning makes cobra gana")
)

// isEnglishWord reports whether word, or its stem, is in englishWords. Only the
// exact form of a name is tested, since "james" is not a plural.
func isEnglishWord(word string) bool {
	if englishWords.has(word) || stopWords.has(word) {
		return true
	}
	if givenNames.has(word) || surnames.has(word) {
		return false
	}
	for _, inflection := range [...][2]string{
		{"s", ""}, {"es", ""}, {"ies", "y"}, {"ed", ""}, {"ed", "e"}, {"ing", ""}, {"ing", "e"}, {"ly", ""},
		{"er", ""}, {"er", "e"}, {"less", ""},
	} {
		if stem, ok := strings.CutSuffix(word, inflection[0]); ok && englishWords.has(stem+inflection[1]) {
			return true
		}
	}
	return false
}
