package i18n

// listSpanishMessages maps the id of each message passed to Language.Sprintf to its translation.
func listSpanishMessages() map[string]string {
	return map[string]string{
		"What should the check focus on?":    "¿En qué debe centrarse la revisión?",
		"unknown focus %q; choose from: %s":  "enfoque desconocido %q; elige entre: %s",
		"Security":                           "Seguridad",
		"Quality":                            "Calidad",
		"Performance":                        "Rendimiento",
		"Everything":                         "Todo",
		"secrets, injection and likely bugs": "secretos, inyección y errores probables",
		"a strict review, import cycles and test coverage":          "una revisión estricta, ciclos de importación y cobertura de pruebas",
		"the project's structure, with reports and documentation":   "la estructura del proyecto, con informes y documentación",
		"all the checks before a merge":                             "todas las comprobaciones previas a una fusión",
		"Answer with a letter: ":                                    "Responde con una letra: ",
		"Answer with its letter, as in `conclave check --focus a`.": "Responde con su letra, como en `conclave check --focus a`.",

		"Pre-commit":    "Antes del commit",
		"Pre-merge":     "Antes de fusionar",
		"Quality audit": "Auditoría de calidad",
		"Review and scan what is staged, or the files named":                      "Revisa y analiza los cambios preparados, o los archivos indicados",
		"A strict review, import cycles, a security audit and test coverage":      "Revisión estricta, ciclos de importación, auditoría de seguridad y cobertura de pruebas",
		"A security report, a dependency graph and documentation, under reports/": "Informe de seguridad, grafo de dependencias y documentación, en reports/",

		"Nothing is staged, so the whole project was checked.":        "No hay cambios preparados, así que se revisó todo el proyecto.",
		"No new content is staged, so nothing was checked.":           "No hay contenido nuevo preparado, así que no se revisó nada.",
		"Not checked (links, submodules, or outside the project): %s": "Sin revisar (enlaces, submódulos o fuera del proyecto): %s",
		"The tests were not run: the minimum coverage is 0.":          "No se ejecutaron las pruebas: la cobertura mínima es 0.",
		"%s and %d more":                          "%s y %d más",
		"not analysed (%s): %s":                   "sin analizar (%s): %s",
		"%d more warnings are in the step's data": "hay %d avisos más en los datos del paso",
		"findings excluded by checks.exclude: %d": "hallazgos omitidos por checks.exclude: %d",
		"secrets masked in its output: %d":        "secretos ocultados en su salida: %d",

		"coverage of changed lines is %v%%, below the minimum of %v%%; not covered: %s": "la cobertura de las líneas " +
			"cambiadas es del %v%%, por debajo del mínimo del %v%%; sin cubrir: %s",
		"%s needs the coverage of %s, which was not measured: set checks.test or checks.coverageExclude": "%s " +
			"necesita la cobertura de %s, que no se midió: configura checks.test o checks.coverageExclude",
		"the result has no coverage of changed lines": "el resultado no trae la cobertura de las líneas cambiadas",
		"changed lines covered: %v%%":                 "líneas cambiadas cubiertas: %v%%",
		"tests skipped: %d":                           "pruebas omitidas: %d",

		"1 blocking finding":                                                   "1 hallazgo bloqueante",
		"%d blocking findings":                                                 "%d hallazgos bloqueantes",
		"some tests failed":                                                    "fallaron algunas pruebas",
		"coverage was not measured: %s":                                        "no se midió la cobertura: %s",
		"the result has no coverage value":                                     "el resultado no trae ninguna cifra",
		"coverage is %v%%, below the minimum of %v%%":                          "la cobertura es del %v%%, por debajo del mínimo del %v%%",
		"the tool reported success: false; see the step's data":                "la herramienta devolvió success: false; consulta los datos del paso",
		"the server's result has no findings array, so it cannot be evaluated": "el resultado del servidor no trae una lista de hallazgos, así que no se puede evaluar",
		"skipped, because %s did not succeed":                                  "omitido, porque %s no terminó bien",

		"skipped, because its condition is false":         "omitido, porque su condición es falsa",
		"skipped, because it reads %s, which was skipped": "omitido, porque lee %s, que se omitió",
		"skipped, because %s made no decision":            "omitido, porque %s no tomó ninguna decisión",
		"%s. The program may have run, so only a new run repeats it": "%s. Puede que el programa se haya ejecutado, " +
			"así que solo lo repite una ejecución nueva",

		"%s. The tool may have run, so it is not repeated unless the step sets idempotent: true": "%s. Puede que la herramienta se haya ejecutado, así que no se repite salvo que el paso diga idempotent: true",

		"The minimum coverage of changed lines was not applied: the check has no base.": "No se aplicó " +
			"la cobertura mínima de las líneas cambiadas: la revisión no tiene base.",

		"Syntax error: %s": "Error de sintaxis: %s",
		"Warning: %s":      "Aviso: %s",
		"Advice:":          "Consejos:",
		"Blocking:":        "Bloqueantes:",
		"... and %d more; `conclave show %s` lists them.":                 "... y %d más; `conclave show %s` los muestra.",
		"%d more findings are stored; `conclave output %s` has them all.": "Hay %d hallazgos más guardados; `conclave output %s` los tiene todos.",
		"%d in the baseline":              "%d en la línea base",
		"source files not reviewed: %d":   "archivos de código sin revisar: %d",
		"findings in unchanged files: %d": "hallazgos en archivos sin cambios: %d",
		"new suppressions: %d":            "supresiones nuevas: %d",
		"New suppressions:":               "Supresiones nuevas:",
		"To accept a finding in an earlier commit, add this line to %s: %s": "Para aceptar un hallazgo de un commit anterior, añade esta línea a %s: %s",
		"%s passed.":            "%s: aprobado.",
		"%s rejected the code.": "%s: rechazado.",
		"%s could not check everything, which is not a pass.":                                                   "%s no pudo comprobarlo todo, y eso no es un aprobado.",
		"To accept a finding, put `conclave:ignore RULE` in a comment on its line, or run `conclave baseline`.": "Para aceptar un hallazgo, pon `conclave:ignore REGLA` en un comentario en su línea, o ejecuta `conclave baseline`.",
		"Steps":    "Pasos",
		"Step":     "Paso",
		"Status":   "Estado",
		"Time":     "Tiempo",
		"Result":   "Resultado",
		"Findings": "Hallazgos",
	}
}
