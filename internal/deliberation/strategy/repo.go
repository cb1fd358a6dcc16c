package strategy

import "github.com/conclave/conclave/run"

// repoOption gives tools to the stages whose Role is participants.Advisor.
var repoOption = Option{
	Name: "repo", Flag: "repo", Usage: "let the seats read, search and list the project's files, and cite them",
	Description: "seats may read the project",
	Label:       "Read the project", Hint: "seats may read, search and list its files; secrets are masked",
	Field: func(request *run.Deliberation) any { return &request.Repo },
}
