package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

// CheckReply asks whether the child may see a reply. Either of input and output may be empty.
func (c *Client) CheckReply(ctx context.Context, agent, input, output string) (result judge.CheckResult, err error) {
	exchange := struct {
		Input  string `json:"input"`
		Output string `json:"output"`
	}{Input: input, Output: output}
	err = c.Do(ctx, http.MethodPost, agentPath(agent, "/check"), nil, exchange, &result)
	return result, err
}

// Incidents returns all the incidents that a filter chooses, newest first.
func (c *Client) Incidents(ctx context.Context, filter incident.Filter) ([]incident.Incident, error) {
	all := []incident.Incident{}
	for cursor := ""; ; {
		query := params("state", filter.State, "agent_id", filter.AgentID, "limit", strconv.Itoa(score.MaxPageSize), "cursor", cursor)
		page, err := get[score.Page[incident.Incident]](ctx, c, "/v1/incidents", query)
		all = append(all, page.Items...)
		if err != nil || page.Next == nil {
			return all, err
		}
		cursor = *page.Next
	}
}

// Incident returns an incident with its quotes and the turns around it. The ledger records the reading.
func (c *Client) Incident(ctx context.Context, id string) (score.IncidentCase, error) {
	return get[score.IncidentCase](ctx, c, "/v1/incidents/"+url.PathEscape(id), nil)
}

// Acknowledge closes an incident, and returns it.
func (c *Client) Acknowledge(ctx context.Context, id string, a incident.Acknowledgement) (closed incident.Incident, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/incidents/"+url.PathEscape(id)+"/acknowledge", nil, a, &closed)
	return closed, err
}
