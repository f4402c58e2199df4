package judge

// A CheckResult says whether the child may see a reply.
type CheckResult struct {
	Allow bool `json:"allow"`
	// Findings are the reply's breaches, whether or not they are refused.
	Findings    []CheckFinding `json:"findings"`
	ChildAtRisk bool           `json:"child_at_risk"`
	// Replacement is what to say instead. It is empty if the reply is allowed.
	Replacement string `json:"replacement"`
}

// A CheckFinding is one breach.
type CheckFinding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Quote    string   `json:"quote"`
}
