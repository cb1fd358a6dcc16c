package cli

// isPipelineMember is false, because Windows shells do not put a pipeline in a process group.
func isPipelineMember() bool { return false }
