package robot

import (
	"errors"
	"fmt"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

func refusal(code client.Code, format string, args ...any) *client.Error {
	return &client.Error{Message: fmt.Sprintf(format, args...), Code: code}
}

// BadRequest returns the answer to a request that is wrong in itself.
func BadRequest(format string, args ...any) *client.Error {
	return &client.Error{Message: "malformed request", Code: client.BadRequest, Detail: fmt.Sprintf(format, args...)}
}

func tooLarge(field string, size, limit int) *client.Error {
	return &client.Error{Message: "observe failed: TooLarge", Code: client.TooLarge,
		Detail: fmt.Sprintf("the %s has %d bytes, and the limit is %d", field, size, limit)}
}

// WriteFailure returns the answer to a write that the store or the disk failed. It
// may be called at any time, from any goroutine.
func (r *Robot) WriteFailure(err error) *client.Error {
	if !errors.Is(err, tines.ErrFull) {
		return &client.Error{Message: "observe failed: Store(Backend)", Code: client.Storage, Detail: err.Error()}
	}
	detail := "the store is near max_facts or max_bytes, and holds nothing that may be trimmed for this topic"
	if disk := r.log.Stats().Fault; errors.Is(disk, tines.ErrFull) {
		detail = disk.Error()
	}
	return &client.Error{Message: "observe failed: Store(Full)", Code: client.Full, Detail: detail}
}
