package run

// Material is a request's model input, besides its question.
type Material struct {
	Context string `json:"context,omitempty"`
	// Files are files, directories and globs. Their text is extracted, masked and moved to Attachments.
	Files []string `json:"files,omitempty"`
	// Diff attaches the project's uncommitted changes, untracked files included.
	Diff bool `json:"diff,omitempty"`
	// DiffBase is a git revision. It implies Diff, and adds the commits since the merge base with it.
	DiffBase    string       `json:"diffBase,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// LoadWarnings names what Files and Diff selected but could not attach. Masking moves it to the run's warnings.
	LoadWarnings []string `json:"-"`
}

// StdinName is the name of the attachment that holds piped input.
const StdinName = "stdin"

// Attachment is a named text.
type Attachment struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// Warning names the parts of a document that are not in Text. Masking moves it to the run's warnings.
	Warning string `json:"warning,omitempty"`
}

// HasDiff reports whether a diff is requested and not yet attached.
func (m Material) HasDiff() bool { return m.Diff || m.DiffBase != "" }

// NeedsProject reports whether Files or a diff remain to be read from the project directory.
func (m Material) NeedsProject() bool { return len(m.Files) > 0 || m.HasDiff() }

// CheckSize returns an error if the material and the request's other texts together exceed MaxInputBytes.
func (m Material) CheckSize(others ...string) error {
	if count := len(m.Files) + len(m.Attachments); count > MaxFiles {
		return Invalid("%d files are attached, and the limit is %d", count, MaxFiles)
	}
	size := len(m.Context)
	for _, other := range others {
		size += len(other)
	}
	for _, attachment := range m.Attachments {
		size += len(attachment.Text)
	}
	if size > MaxInputBytes+maxQuestionOverheadBytes {
		return Invalid("the input is too large: %d bytes, and the limit is 1 MiB (%d bytes)", size, MaxInputBytes)
	}
	return nil
}

// maxQuestionOverheadBytes leaves room for a question next to a file of exactly MaxInputBytes.
const maxQuestionOverheadBytes = 16 << 10
