package input

import (
	"bytes"
	"errors"
	"io"
	"net/mail"
	"regexp"
	"strings"

	"github.com/emersion/go-message"
)

const (
	// maxMailHeader is how far into a file its mail headers are looked for. Lists add some kilobytes.
	maxMailHeader = 64 << 10
	// maxNesting is deeper than any mailer puts one part in another.
	maxNesting = 8
)

// envelope is the line that starts each message of a mailbox.
var envelope = regexp.MustCompile(`(?m)^From \S+ +\w{3} \w{3} .*\d{4}\r?\n`)

// errCutInHTML means that a mail ends too early, but only after its text.
var errCutInHTML = errors.New("the mail is cut off in its HTML")

// isEncodedMail reports whether a file starts as a saved mail that must be decoded before its text can be read.
func isEncodedMail(head []byte) bool {
	if span := envelope.FindIndex(head); span != nil && span[0] == 0 {
		head = head[span[1]:]
	}
	msg, err := mail.ReadMessage(bytes.NewReader(head))
	if err != nil {
		return false
	}
	encoding := strings.ToLower(msg.Header.Get("Content-Transfer-Encoding"))
	mediaType := strings.ToLower(msg.Header.Get("Content-Type"))
	return encoding == "quoted-printable" || encoding == "base64" || strings.HasPrefix(mediaType, "multipart/")
}

// decodeMailbox writes each message's headers as they are, and then its text and attachments decoded.
func decodeMailbox(out *bytes.Buffer, mailbox []byte) error {
	for _, raw := range envelope.Split(string(mailbox), -1) {
		if raw == "" {
			continue
		}
		// message.Read would refuse headers that begin with a byte order mark, or with an odd envelope line.
		msg, err := mail.ReadMessage(strings.NewReader(raw))
		if err != nil {
			return err
		}
		body, err := io.ReadAll(msg.Body)
		if err != nil {
			return err
		}
		out.WriteString(raw[:len(raw)-len(body)])
		entity, err := message.New(message.HeaderFromMap(msg.Header), bytes.NewReader(body))
		if isFatal(err) {
			return err
		}
		if err := writeParts(out, entity, 0); err != nil && !errors.Is(err, errCutInHTML) {
			return err
		}
	}
	return nil
}

// writeParts writes an entity's body or its parts. It leaves out parts in HTML, which repeat the text.
func writeParts(out *bytes.Buffer, entity *message.Entity, depth int) error {
	if depth > maxNesting {
		return nil
	}
	parts := entity.MultipartReader()
	if parts == nil {
		if _, err := out.ReadFrom(entity.Body); err != nil {
			return err
		}
		return out.WriteByte('\n')
	}
	afterHTML := false
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if isFatal(err) && afterHTML && strings.HasSuffix(err.Error(), "EOF") {
			return errCutInHTML // The library does not wrap this error, so only its words tell.
		}
		if isFatal(err) {
			return err
		}
		mediaType, _, _ := part.Header.ContentType() // a malformed type comes back as it was written
		afterHTML = strings.HasPrefix(mediaType, "text/html")
		if afterHTML {
			continue
		}
		if err := writeParts(out, part, depth+1); err != nil {
			return err
		}
	}
}

// isFatal is false for an unknown encoding or character set, with which the library gives the bytes unconverted.
// A patch needs exactly those bytes, so nothing may import go-message/charset, which would make the sets known.
func isFatal(err error) bool {
	return err != nil && !message.IsUnknownEncoding(err) && !message.IsUnknownCharset(err)
}
