package privacy

var (
	// trailingStreetTypes follow the name: "Baker Street". They match in any letter case.
	trailingStreetTypes = newWordSet(
		"street st str avenue ave road rd boulevard blvd crescent terrace parkway pkwy highway hwy",
	)
	// ambiguousTrailingStreetTypes are also common words, and match only when capitalised.
	ambiguousTrailingStreetTypes = newWordSet(
		"lane ln drive dr way court ct place pl square sq circle cir close alley trail row walk " +
			"gardens grove mews plaza pike quay wharf parade esplanade hill heights park loop crossing ridge",
	)
	// leadingStreetTypes precede the name: "Calle Mayor 5", "5 rue Victor Hugo".
	leadingStreetTypes = newWordSet(
		"calle avenida avda av paseo plaza plza pza camino carretera ctra ronda rambla travesia glorieta " +
			"callejon pasaje carrera carrer passeig avinguda bulevar calzada rua travessa praca alameda estrada rodovia " +
			"rue avenue boulevard bd chemin impasse quai allee viale piazza piazzale corso vicolo strada ul ulica aleja",
	)
	// ambiguousLeadingStreetTypes match only when they and the name are capitalised.
	ambiguousLeadingStreetTypes = newWordSet("via place route largo cours")
	// infixStreetTypes come between the name and the number: "Berliner Straße 5".
	infixStreetTypes = newWordSet(
		"strase strasse str weg gasse platz allee gade vej gata gatan vagen utca ut utja u ter korut krt rkp ulice tee",
	)
	// streetSuffixes end a single-word street name: "Hauptstraße 5".
	streetSuffixes = []string{
		"strase",
		"strasse",
		"str",
		"weg",
		"gasse",
		"platz",
		"allee",
		"damm",
		"straat",
		"laan",
		"gracht",
		"plein",
		"dreef",
		"kade",
		"vej",
		"gade",
		"veien",
		"vegen",
		"gata",
		"gatan",
		"vagen",
		"katu",
		"tie",
		"kuja",
		"braut",
		"vegur",
	}
	// turkishStreetTypes follow the name, and are an address even with no number.
	turkishStreetTypes = newWordSet(
		"mahallesi mahallesinde mah mh caddesi caddesinde cadde cad cd sokagi sokaginda sokak sokakta sok sk bulvari bulvar blv bulv",
	)

	// apartmentLabels precede the number of a part of a building.
	apartmentLabels = newWordSet("apt apartment suite ste flat piso daire")
	addressParts    = newWordSet(
		"apt apartment suite ste flat unit floor fl room building bldg box no nr num numero piso planta puerta " +
			"portal escalera bajo izq izda izquierda dcha derecha cp daire kat blok",
	)
	numberLabels = newWordSet("no nr n num numero")
	// particles join the words of a name.
	particles = newWordSet(
		"de del la las los el da do das dos di della delle dei du des le van von der den am upon of y",
	)
	abbreviations = newWordSet(
		"st str ave av avda rd blvd bd ln dr ct pl sq pkwy hwy plza pza ctra ul mah mh cad cd sok sk blv bulv krt rkp " +
			"apt ste fl bldg no nr num izq izda dcha sta sto gral mt",
	)
	ordinalSuffixes = newWordSet("st nd rd th")
	compassPoints   = newWordSet("n s e w ne nw se sw")
	militaryPosts   = newWordSet("apo fpo dpo")
	militaryAreas   = newWordSet("aa ae ap")
	militaryUnits   = newWordSet("psc cmr unit uss usns usnv uscgc")

	// residenceCues precede a location: "lives at", "vivo en".
	residenceCues = newWordSet("live lives lived living reside resides residing located vivo vive vivimos domicilio")
	// addressCues also precede memory and network addresses.
	addressCues = newWordSet("address addresses ship shipped deliver delivered direccion adres adresi adresim")
	// yearPrecedingWords precede a year, and measureWords follow a quantity. Neither number is a house number.
	yearPrecedingWords  = newWordSet("in the since of by during until a")
	measureWords        = newWordSet("mile km lane way day hour minute year star more")
	placePrecedingWords = newWordSet("at to on is")
	usStates            = newWordSet(
		"al ak az ar ca co ct de dc fl ga hi id il in ia ks ky la me md ma mi mn ms mo mt ne nv nh nj nm ny nc nd oh ok or pa ri sc sd tn tx ut vt va wa wv wi wy",
	)
	cueFillers = newWordSet("at on in is are to it en es")
	stopWords  = newWordSet(
		"the a an and or but if of to in on at by for from with as is are was were be it its this that these those " +
			"i we you he she they my our your his her their not no please thanks thank when then so all any each per more other one " +
			"y o en es un una mi por para con que gracias ve ile bir bu icin lutfen " +
			"january february july september october november december",
	)
)
