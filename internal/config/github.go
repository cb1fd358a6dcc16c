package config

import (
	"cmp"
	"strings"
)

// GitHub holds the caller's access to GitHub. It comes only from the environment, so that no repository can
// redirect the token.
type GitHub struct {
	Token string `json:"token,omitempty"`
	// APIURL is empty for github.com.
	APIURL string `json:"apiUrl,omitempty"`
	// Repository is OWNER/NAME, if the environment names one.
	Repository string `json:"repository,omitempty"`
}

// ReadGitHub reads the variables of GitHub Actions and of the gh command.
func ReadGitHub(getenv func(string) string) GitHub {
	getValue := func(name string) string { return strings.TrimSpace(getenv(name)) }
	return GitHub{
		Token:      cmp.Or(getValue("GH_TOKEN"), getValue("GITHUB_TOKEN")),
		APIURL:     getValue("GITHUB_API_URL"),
		Repository: cmp.Or(getValue("GH_REPO"), getValue("GITHUB_REPOSITORY")),
	}
}
