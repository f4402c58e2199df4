package remote

import "net/http"

// Open makes one attempt, and returns the answer as soon as its headers are in, whatever its status.
// It heeds no Retry-After and limits no body. The caller closes the body, and must not repeat the errors of reading it.
func (c *Client) Open(request *http.Request) (*http.Response, error) {
	response, err := c.http.Do(request)
	if err != nil {
		return nil, scrub(err)
	}
	return response, nil
}
