package jpeg

import "github.com/framepipe/framepipe/internal/frame"

// encoder encodes one picture at a time; the bytes last until the next call.
type encoder interface {
	Encode(p *frame.Picture, quality int) ([]byte, error)
	Destroy()
}

// crew shares a bounded number of encoders among all pipelines, and makes one
// only when those that it has are busy.
type crew struct {
	create func() (encoder, error)
	atWork chan struct{}
	idle   frame.Pool[struct{}, encoder]
}

func newCrew(size int, create func() (encoder, error)) *crew {
	c := &crew{create: create, atWork: make(chan struct{}, size)}
	c.idle.Budget, c.idle.Discard = size, encoder.Destroy
	return c
}

func (c *crew) encode(p *frame.Picture, quality int, use func([]byte)) (err error) {
	c.atWork <- struct{}{}
	defer func() { <-c.atWork }()
	e, found := c.idle.Take(struct{}{})
	if !found {
		if e, err = c.create(); err != nil {
			return err
		}
	}
	file, err := e.Encode(p, quality)
	if err != nil {
		e.Destroy()
		return err
	}
	use(file)
	c.idle.Put(struct{}{}, e, 1)
	return nil
}
