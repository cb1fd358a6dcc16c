package llm

import "slices"

// ListCredentialVariables lists the environment variables that hold a credential of a built-in or configured provider.
func ListCredentialVariables(configured map[string]Endpoint) []string {
	names := append(ListKeyVariables(), authTokenVariable, customHeadersVariable)
	for _, endpoint := range configured {
		if endpoint.KeyEnv != "" {
			names = append(names, endpoint.KeyEnv)
		}
		// passEnv also lists ordinary variables that tests need, such as HOME.
		passedCredentials := slices.DeleteFunc(slices.Clone(endpoint.PassEnv), func(name string) bool {
			return !credentialHeader().MatchString(name)
		})
		names = slices.Concat(names, passedCredentials, listHeaderVariables(endpoint.Headers))
	}
	return names
}
