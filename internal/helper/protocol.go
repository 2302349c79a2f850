package helper

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/probe"
	"github.com/framepipe/framepipe/internal/property"
)

// Protocol numbers the messages below. It must equal PROTOCOL in python/framepipe/_helper.py.
const Protocol = "1"

// request is a message from Python. Each is answered by one reply, in order.
type request struct {
	// Action is a key of actions.
	Action string
	// Video is the number that Python has given a video.
	Video int64
	// Location need not be UTF-8. It is empty for a video whose DataSize bytes follow the request.
	Location []byte
	DataSize int64 `json:"data_size"`
	// Properties are those of the source, the selector and the converter, as their elements take them.
	Properties []property.Value
	// Indices, unless nil, are the frames to read.
	Indices []int64
	// InOrder keeps the order and the repeats of the property times.
	InOrder bool `json:"in_order"`
	// Run is the config to run, and how.
	Run runRequest
	// Augment, unless nil, crops and flips the frames of a read.
	Augment *augment
	// Entries are the inputs to list.
	Entries []entry
}

// reply is a message to Python.
type reply struct {
	// Working marks a message that is no answer, but says that the request is making progress.
	Working bool `json:"working,omitempty"`
	// NotOpen asks for the video to be opened, and the request to be sent again.
	NotOpen bool   `json:"not_open,omitempty"`
	Error   string `json:"error,omitempty"`
	// Mistake says that the error is in the request, and not in the video.
	Mistake  bool     `json:"mistake,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// Source is an opened location without its secrets, and Version tells its content from another.
	Source  string `json:"source,omitempty"`
	Version string `json:"version,omitempty"`

	Count int64         `json:"count"`
	Info  *probe.Stream `json:"info,omitempty"`
	// Listing describes an Array that holds a list of inputs.
	Listing *listing `json:"listing,omitempty"`
	// Array has a frame for each of Indices and Times, which are in seconds.
	Array   *array    `json:"array,omitempty"`
	Indices []int64   `json:"indices,omitempty"`
	Times   []float64 `json:"times,omitempty"`
	// Measures has those of each frame, if they were chosen by what they show.
	Measures []frame.Measures `json:"measures,omitempty"`
	// Frame describes the Array of a run, and Failure says why one of its inputs has failed.
	Frame   *runFrame `json:"frame,omitempty"`
	Failure string    `json:"failure,omitempty"`
	// Segments are those that Python is to keep mapped. The file of a new one comes with its first array.
	Segments []int64 `json:"segments"`
}

// array says where values lie in shared memory.
type array struct {
	Block   int64  `json:"block"`
	Segment int64  `json:"segment"`
	Offset  int    `json:"offset"`
	Size    int    `json:"size"`
	Shape   []int  `json:"shape"`
	DType   string `json:"dtype"`
	// GPU is nil for an array in the host's memory.
	GPU *gpuSegment `json:"gpu,omitempty"`
}

// gpuSegment is what Python needs to map a segment of GPU memory.
type gpuSegment struct {
	Ordinal int `json:"ordinal"`
	Size    int `json:"size"`
}

// note is a message from Python that gets no reply. Notes have a socket of their own, since
// finalizers send them, which may run in the middle of a request.
type note struct{ Kind, Number int64 }

// reuseBlock is the Kind that says that no array is left in a block. The other says that a video will not be read again.
const reuseBlock = 1

// connection carries JSON messages, each after its length.
type connection struct {
	*net.UnixConn
	writing sync.Mutex
}

func (c *connection) receive() (r request, _ error) {
	var length uint32
	if err := binary.Read(c, binary.LittleEndian, &length); err != nil {
		return r, err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(c, text); err != nil {
		return r, err
	}
	return r, json.Unmarshal(text, &r)
}

// send passes on the file too, unless it is nil.
func (c *connection) send(r reply, file *os.File) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	var rights []byte
	if file != nil {
		rights = unix.UnixRights(int(file.Fd()))
	}
	message := append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...)
	c.writing.Lock()
	defer c.writing.Unlock()
	sent, _, err := c.WriteMsgUnix(message, rights, nil)
	if err == nil && sent < len(message) {
		_, err = c.Write(message[sent:])
	}
	return err
}
