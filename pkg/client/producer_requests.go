package client

import (
	"context"
	"time"
)

// maxRequestBytes of batches go in one request, or any one batch. That is within what proxies take by default.
const maxRequestBytes = 1_000_000

// post stands in for a stream on a path that carries none. It sends the oldest batches as one request, in the frames
// of a stream, so the Feed tells a retry from a new batch in the same way.
func (p *Producer) post(ctx context.Context, g *gateway, request outgoing, silence *time.Timer) error {
	request.body = p.fillRequest(silence)
	response, err := p.client.send(ctx, g, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return p.readAcks(ctx, g, response.Body)
}

func (p *Producer) fillRequest(silence *time.Timer) (body []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.due() {
		p.seal()
	}
	// Nothing is acknowledged until the request has arrived, so on a slow link it is kept short.
	limit := min(4*p.client.pace.frameBytes(), maxRequestBytes)
	p.written = 0
	for _, f := range p.sealed {
		frame := p.frame(f)
		if len(body) > 0 && len(body)+frame.Size() > limit {
			break
		}
		for _, part := range frame {
			body = append(body, part...)
		}
		f.sent = true
		p.written++
	}
	p.ending = true
	p.silence = silence
	silence.Reset(p.silenceAfter(len(body)))
	return body
}
