package snapshot

// FormatPath returns the Path that a manifest has for a file's name.
func FormatPath(name string, keys []string) string {
	if name == "" {
		return ""
	}
	return maskPaths([]File{{Path: name}}, keys)[0].Path
}
