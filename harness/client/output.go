package client

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"
)

const tailBytes = 4096

// readLines hands over whole lines as they arrive, and drops an unfinished last one.
func readLines(source io.Reader, take func(wholeLines []byte)) {
	buffer := make([]byte, 0, 1<<16)
	for {
		buffer = slices.Grow(buffer, 1<<15)
		before := len(buffer)
		n, err := source.Read(buffer[before:cap(buffer)])
		buffer = buffer[:before+n]
		if last := bytes.LastIndexByte(buffer[before:], '\n'); last >= 0 {
			end := before + last + 1
			if take != nil {
				take(buffer[:end])
			}
			buffer = buffer[:copy(buffer, buffer[end:])]
		}
		if err != nil {
			return
		}
	}
}

// output keeps what a client printed and the end of its log.
type output struct {
	mu      sync.Mutex
	log     io.Writer
	recent  []byte
	printed []string
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log != nil {
		_, _ = o.log.Write(text) // a full disk must not block the client on its pipe
	}
	o.recent = append(o.recent, text...)
	o.recent = o.recent[max(0, len(o.recent)-tailBytes):]
	return len(text), nil
}

func (o *output) addPrinted(lines []byte) {
	_, _ = o.Write(lines)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.printed = append(o.printed, strings.Split(string(lines[:len(lines)-1]), "\n")...)
}

// tail is the end of the log, ready to follow an error message.
func (o *output) tail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.recent) == 0 {
		return ""
	}
	return "; its log ends:\n" + strings.TrimRight(string(o.recent), "\n")
}
