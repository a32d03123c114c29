package history

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// keepLoneSurrogates respells each escape that is half a surrogate pair as U+FFFF, which Unicode
// sets aside for such uses, and its four digits. Python and JavaScript write these escapes, and JSON
// libraries read them all as U+FFFD, which would give two messages one id.
func keepLoneSurrogates(text []byte) []byte {
	const width = len(`\ud800`)
	var respelled []byte
	copied := 0
	for at := 0; at < len(text); {
		ahead := bytes.IndexByte(text[at:], '\\')
		if ahead < 0 {
			break
		}
		at += ahead
		switch half := surrogate(text[at:]); {
		case half == 0:
			at += len(`\\`)
		case utf16.DecodeRune(half, surrogate(text[at+width:])) != utf8.RuneError:
			at += 2 * width
		default:
			respelled = fmt.Appendf(respelled, `%s\uffff%x`, text[copied:at], half)
			at += width
			copied = at
		}
	}
	if respelled == nil {
		return text
	}
	return append(respelled, text[copied:]...)
}

// surrogate reads the escape at the start of text, and gives 0 unless it is a surrogate.
func surrogate(text []byte) rune {
	if len(text) < len(`\ud800`) || string(text[:2]) != `\u` || text[2] != 'd' && text[2] != 'D' {
		return 0
	}
	if code, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil && utf16.IsSurrogate(rune(code)) {
		return rune(code)
	}
	return 0
}
