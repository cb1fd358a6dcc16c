package web

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
)

// getTemplateFuncs returns the formatting functions that templates call.
func getTemplateFuncs() template.FuncMap {
	return template.FuncMap{
		"markdown":       renderMarkdown,
		"brief":          renderBrief,
		"message":        renderMessage,
		"humanize":       humanizeIdentifier,
		"label":          markdown.FormatKind,
		"riskLocation":   markdown.FormatRiskLocation,
		"pluralize":      text.Pluralize,
		"dollars":        text.FormatUSD,
		"headline":       text.TruncateLine,
		"join":           strings.Join,
		"verbatim":       renderVerbatim,
		"draft":          buildDraftView,
		"percent":        formatPercent,
		"svgLength":      formatSVGLength,
		"normalizeScore": normalizeScore,
		"decimals":       formatDecimal,
		"thousands":      formatThousands,
		"timestamp":      formatTimestamp,
		"relativeTime":   formatRelativeTime,
		"timeRemaining":  formatTimeRemaining,
		"millis":         formatMillis,
	}
}

// renderMessage renders a Conclave error or warning as HTML. Backticks delimit code; the rest is plain text.
func renderMessage(plainText string) template.HTML {
	parts := strings.Split(capitalize(plainText), "`")
	var html strings.Builder
	for i, part := range parts {
		switch part = template.HTMLEscapeString(part); {
		case i%2 == 0:
			html.WriteString(part)
		case i == len(parts)-1:
			html.WriteString("`" + part)
		default:
			html.WriteString("<code>" + part + "</code>")
		}
	}
	return template.HTML(html.String())
}

// capitalize uppercases the first letter, unless the first word may be a path, a provider or a model name.
func capitalize(s string) string {
	word, _, _ := strings.Cut(s, " ")
	first, size := utf8.DecodeRuneInString(word)
	if word == "" || strings.ContainsAny(word, "/._-:") {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// humanizeIdentifier turns an id such as "security_auditor" into "Security auditor".
func humanizeIdentifier(id any) string {
	spaced := " " + strings.ReplaceAll(fmt.Sprint(id), "_", " ") + " "
	return capitalize(strings.TrimSpace(strings.NewReplacer(" ux ", " UX ", " devops ", " DevOps ").Replace(spaced)))
}

func formatDecimal(precision int, value float64) string {
	return strconv.FormatFloat(value, 'f', precision, 64)
}

func formatPercent(fraction float64) string { return formatDecimal(0, 100*fraction) + "%" }

// formatSVGLength formats fraction, clamped to [0, 1], as an SVG percentage length.
func formatSVGLength(fraction float64) string {
	return formatDecimal(2, 100*min(max(fraction, 0), 1)) + "%"
}

func normalizeScore(score float64) float64 { return score / 10 }

func formatThousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", formatThousands(n/1000), n%1000)
}

func formatTimestamp(timestamp time.Time) string {
	return timestamp.Local().Format("2 Jan 2006, 15:04:05 MST")
}

func formatRelativeTime(timestamp time.Time) string {
	switch elapsed := time.Since(timestamp); {
	case elapsed < time.Minute:
		return "just now"
	case elapsed < 7*24*time.Hour:
		return formatDuration(elapsed) + " ago"
	}
	return timestamp.Local().Format("2 Jan 2006")
}

func formatTimeRemaining(deadline time.Time) string {
	switch remaining := time.Until(deadline); {
	case remaining <= 0:
		return "the deadline has passed"
	case remaining < time.Minute:
		return "under a minute left"
	case remaining >= time.Hour && remaining < 24*time.Hour:
		return fmt.Sprintf("%d h %d min left", int(remaining.Hours()), int(remaining.Minutes())%60)
	default:
		return formatDuration(remaining) + " left"
	}
}

// formatDuration rounds down, so that the time remaining before a deadline is never overstated.
func formatDuration(d time.Duration) string {
	switch {
	case d < time.Hour:
		return text.Pluralize(int(d.Minutes()), "minute")
	case d < 48*time.Hour:
		return text.Pluralize(int(d.Hours()), "hour")
	}
	return text.Pluralize(int(d.Hours()/24), "day")
}

func formatMillis(ms int64) string {
	switch {
	case ms < 1000:
		return fmt.Sprintf("%d ms", ms)
	case ms < 120_000:
		return formatDecimal(1, float64(ms)/1000) + " s"
	}
	return formatDuration(time.Duration(ms) * time.Millisecond)
}
