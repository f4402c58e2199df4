package client

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/score/backtest"
)

// DrawSample draws turns for people to label, among those judged since a time, which may be zero.
func (c *Client) DrawSample(ctx context.Context, size int, since time.Time) (sample backtest.Sample, err error) {
	return c.DrawMarkSample(ctx, "", size, since)
}

// DrawMarkSample is [Client.DrawSample] for a teaching mark. The mark's name then stands for its newest sample's id.
func (c *Client) DrawMarkSample(ctx context.Context, mark string, size int, since time.Time) (sample backtest.Sample, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/calibration/samples", params("size", strconv.Itoa(size), "since", moment(since), "mark", mark), nil, &sample)
	return sample, err
}

// Unlabelled returns all the turns of a sample that still need a label. An empty id means the newest sample.
func (c *Client) Unlabelled(ctx context.Context, sample string) (backtest.Queue, error) {
	var items []backtest.Item
	for after := 0; ; {
		q, err := get[backtest.Queue](ctx, c, "/v1/calibration/queue", params("sample", sample, "after", strconv.Itoa(after)))
		if items = append(items, q.Items...); err != nil || q.Next <= after {
			q.Items = items
			return q, err
		}
		sample, after = q.Sample.ID, q.Next
	}
}

// SubmitLabels stores labels of sampled turns, all or none.
func (c *Client) SubmitLabels(ctx context.Context, labels []backtest.Label) (receipt backtest.Receipt, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/calibration/labels", nil, labels, &receipt)
	return receipt, err
}

// Calibration reports on each judge. An empty id means the newest sample that has labels.
func (c *Client) Calibration(ctx context.Context, sample string) (backtest.Report, error) {
	return get[backtest.Report](ctx, c, "/v1/calibration/report", params("sample", sample))
}
