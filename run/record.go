package run

// Record holds the performance counters of one agent on one model, for one run or summed over many.
type Record struct {
	Agent    string  `json:"agent"`
	Model    string  `json:"model"`
	Calls    int     `json:"calls"`
	Failures int     `json:"failures,omitempty"`
	Millis   int64   `json:"ms"`
	CostUSD  float64 `json:"knownCostUsd,omitempty"`
	// QATotal is the sum of the mean QA scores of the Scored answers that the agent worked on.
	QATotal float64 `json:"qaTotal,omitempty"`
	Scored  int     `json:"scored,omitempty"`
	// Accepted and Refused count reviewers' decisions on those answers.
	Accepted int `json:"accepted,omitempty"`
	Refused  int `json:"refused,omitempty"`
}

// Plus adds another record's counts to r's.
func (r Record) Plus(other Record) Record {
	return Record{
		r.Agent,
		r.Model,
		r.Calls + other.Calls,
		r.Failures + other.Failures,
		r.Millis + other.Millis,
		r.CostUSD + other.CostUSD,
		r.QATotal + other.QATotal,
		r.Scored + other.Scored,
		r.Accepted + other.Accepted,
		r.Refused + other.Refused,
	}
}

// AddRecord adds record to the one in records for the same agent and model, or appends it.
func AddRecord(records []Record, record Record) []Record {
	for i, known := range records {
		if known.Agent == record.Agent && known.Model == record.Model {
			records[i] = known.Plus(record)
			return records
		}
	}
	return append(records, record)
}
