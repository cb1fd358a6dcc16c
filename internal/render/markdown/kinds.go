package markdown

import "github.com/conclave/conclave/run"

// resultWriters maps each kind to the method that writes its result.
var resultWriters = map[run.Kind]func(*document){
	run.Council:      newResultWriter((*document).writeCouncil),
	run.Debate:       newResultWriter((*document).writeDebate),
	run.Brainstorm:   newResultWriter((*document).writeBrainstorm),
	run.Evaluate:     newResultWriter((*document).writeEvaluation),
	run.SpecReview:   newResultWriter((*document).writeSpecReview),
	run.CodeReview:   newResultWriter((*document).writeCodeReview),
	run.Vote:         newResultWriter((*document).writeVote),
	run.Governance:   newResultWriter((*document).writeGovernance),
	run.Calibration:  newResultWriter((*document).writeCalibration),
	run.Check:        newResultWriter((*document).writePipeline),
	run.Sequence:     newResultWriter((*document).writePipeline),
	run.ToolApproval: newResultWriter((*document).writeToolApproval),
}

// newResultWriter returns a function that decodes the result of the document's run and passes it to write.
func newResultWriter[Result any](write func(*document, Result)) func(*document) {
	return func(d *document) {
		result, err := run.ResultOf[Result](d.envelope)
		if err != nil {
			d.writeParagraph("The result cannot be shown: %v", err)
			return
		}
		write(d, result)
	}
}
