package run

// CouncilResult is the result of a Council run.
type CouncilResult struct {
	Council   string     `json:"council"`
	Synthesis *Synthesis `json:"synthesis,omitempty"`
	Chair     string     `json:"chairModel,omitempty"`
	// Ranking is best first. Advisors that no valid ballot compared are left out.
	Ranking []Standing `json:"ranking"`
	// Agreement is the fraction of pairs of answers that two reviewers ranked in the same order; nil when
	// no two reviewers saw the same pair.
	Agreement        *float64     `json:"agreement"`
	DistinctModels   int          `json:"distinctModels"`
	AdvisorResponses []Opinion    `json:"advisorResponses"`
	PeerReviews      []PeerReview `json:"peerReviews"`
}

// Opinion is one advisor's answer.
type Opinion struct {
	Advisor string `json:"advisor"`
	Name    string `json:"name"`
	Opinion string `json:"opinion"`
	Model   string `json:"model"`
}

// PeerReview is one ballot, with advisor ids in place of the labels that the reviewer saw.
type PeerReview struct {
	Reviewer  string   `json:"reviewer"`
	Ranking   []string `json:"ranking"`
	Strongest string   `json:"strongest"`
	Weakest   string   `json:"weakest"`
	// BlindSpot is empty when the reviewer found that nothing was missed.
	BlindSpot string `json:"blindSpot"`
	// Errors lists the mistakes that the reviewer found in the answers.
	Errors []AnswerError `json:"errors,omitempty"`
	// Abstained is the reason that there is no ballot.
	Abstained string `json:"abstained,omitempty"`
}

// AnswerError is a mistake that a reviewer found in an advisor's answer.
type AnswerError struct {
	Advisor     string `json:"advisor"`
	Description string `json:"description"`
}

// Standing is an advisor's rank in the peer review.
type Standing struct {
	Advisor string `json:"advisor"`
	// Score is the fraction of other answers that this one was ranked above, from 0 to 1.
	Score float64 `json:"score"`
	// Rank counts from 1; equal scores share a rank.
	Rank int `json:"rank"`
}

// Synthesis is the chair's verdict.
type Synthesis struct {
	ConsensusAreas []string `json:"consensusAreas"`
	ConflictAreas  []string `json:"conflictAreas"`
	BlindSpots     []string `json:"blindSpots"`
	// MissingInformation lists the facts that the council lacked and that could change the recommendation.
	MissingInformation []string `json:"missingInformation,omitempty"`
	Recommendation     string   `json:"recommendation"`
	FirstAction        string   `json:"firstAction"`
	Dissent            string   `json:"dissent"`
}

// Winners of a debate.
const (
	Pro       = "pro"
	Con       = "con"
	Undecided = "undecided"
)

// DebateResult is the result of a Debate run.
type DebateResult struct {
	Winner    string `json:"winner,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	// Verdicts are the judge's two evaluations, one for each presentation order.
	Verdicts []Verdict `json:"verdicts"`
	// Rounds starts with the opening statements, as round 0.
	Rounds []Round `json:"rounds"`
}

// Round is what both sides said in one exchange.
type Round struct {
	Round    int    `json:"round"`
	Pro      string `json:"pro"`
	Con      string `json:"con"`
	ProModel string `json:"proModel"`
	ConModel string `json:"conModel"`
}

// Verdict is one evaluation of a debate.
type Verdict struct {
	// ReadFirst is the side that came first in each round.
	ReadFirst string `json:"readFirst"`
	Winner    string `json:"winner"`
	Reasoning string `json:"reasoning"`
	Model     string `json:"model"`
}

// BrainstormResult is the result of a Brainstorm run.
type BrainstormResult struct {
	TopPick *Idea `json:"topPick,omitempty"`
	// TiedWith lists the ids of ideas that scored as high as TopPick.
	TiedWith []string  `json:"tiedWith,omitempty"`
	Clusters []Cluster `json:"clusters"`
	// AllIdeas is best first.
	AllIdeas []Idea `json:"allIdeas"`
}

// Idea is one proposal. Its scores run from 0 to 10, and are nil until it has been scored.
type Idea struct {
	ID      string `json:"id"`
	Content string `json:"content"`
	Source  string `json:"source"`
	// Score is the geometric mean of Impact, Novelty and Feasibility. Impact is nil in runs that did not score it.
	Score       *float64 `json:"score"`
	Impact      *float64 `json:"impact"`
	Novelty     *float64 `json:"novelty"`
	Feasibility *float64 `json:"feasibility"`
	// Merged holds the duplicates that were merged into this idea.
	Merged []Duplicate `json:"merged,omitempty"`
}

// Duplicate is another participant's wording of an idea.
type Duplicate struct {
	Content string `json:"content"`
	Source  string `json:"source"`
}

// Cluster is a theme and its ideas.
type Cluster struct {
	Label   string   `json:"label"`
	IdeaIDs []string `json:"ideaIds"`
}

// Tie is the Winner of an evaluation whose best options have the same total.
const Tie = "tie"

// EvaluateResult is the result of an Evaluate run.
type EvaluateResult struct {
	// Winner is an option, or Tie with the options in Tied.
	Winner   string   `json:"winner,omitempty"`
	Tied     []string `json:"tied,omitempty"`
	Analysis string   `json:"analysis,omitempty"`
	// Criteria have weights that add up to 1.
	Criteria []Criterion `json:"criteria"`
	// OptionScores is best first.
	OptionScores []OptionScore `json:"optionScores"`
	Sensitivity  *Sensitivity  `json:"sensitivity"`
	Panel        []Panelist    `json:"panel"`
}

// OptionScore is the panel's score for one option, from 0 to 10.
type OptionScore struct {
	Option     string  `json:"option"`
	TotalScore float64 `json:"totalScore"`
	// CriteriaScores is the panel's mean for each criterion, by name.
	CriteriaScores map[string]float64 `json:"criteriaScores"`
	// Spread is the difference between the highest and the lowest panelist's total.
	Spread float64  `json:"spread"`
	Pros   []string `json:"pros"`
	Cons   []string `json:"cons"`
}

// Panelist is one scorer's totals, by option.
type Panelist struct {
	Advisor string             `json:"advisor"`
	Model   string             `json:"model"`
	Totals  map[string]float64 `json:"totals"`
}

// Sensitivity is the smallest change of one weight, with the others keeping their proportions, at
// which another option ties with the winner.
type Sensitivity struct {
	Summary string `json:"summary"`
	// Criterion is empty when there is no such change.
	Criterion string  `json:"criterion,omitempty"`
	From      float64 `json:"from"`
	To        float64 `json:"to"`
	NewWinner string  `json:"newWinner,omitempty"`
}

// SpecReviewResult is the result of a SpecReview run.
type SpecReviewResult struct {
	// OverallScore ranges from 0 to 10, and is nil until the reviews have completed.
	OverallScore *float64 `json:"overallScore"`
	// RiskMatrix is worst first.
	RiskMatrix []Risk       `json:"riskMatrix"`
	Reviews    []AreaReview `json:"reviews"`
}

// AreaReview is one specialist's overall assessment.
type AreaReview struct {
	Area    string `json:"area"`
	Content string `json:"content"`
	Model   string `json:"model"`
}

// Risk is one problem in a specification.
type Risk struct {
	Category    string   `json:"category"`
	Severity    Severity `json:"severity"`
	Description string   `json:"description"`
	Mitigation  string   `json:"mitigation"`
	Quote       string   `json:"quote"`
	// Verified is true when Quote was found in the specification, at File and Line.
	Verified bool   `json:"verified"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// RaisedBy lists every area that reported the risk.
	RaisedBy []string `json:"raisedBy"`
}
