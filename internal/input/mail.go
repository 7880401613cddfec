package input

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"regexp"
	"strings"
)

const (
	// maxMailHeader is how far into a file its mail headers are looked for. Lists add some kilobytes.
	maxMailHeader = 64 << 10
	// maxNesting is deeper than any mailer puts one part in another.
	maxNesting = 8
)

// envelope is the line that starts each message of a mailbox.
var envelope = regexp.MustCompile(`(?m)^From \S+ +\w{3} \w{3} .*\d{4}\r?\n`)

// isEncodedMail reports whether a file starts as a saved mail whose text is not there to be read as it is.
func isEncodedMail(head []byte) bool {
	if at := envelope.FindIndex(head); at != nil && at[0] == 0 {
		head = head[at[1]:]
	}
	message, err := mail.ReadMessage(bytes.NewReader(head))
	return err == nil && isEncoded(textproto.MIMEHeader(message.Header))
}

func isEncoded(header textproto.MIMEHeader) bool {
	return decoder(header, nil) != nil || strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "multipart/")
}

// decoder returns the body itself if it has no encoding.
func decoder(header textproto.MIMEHeader, body io.Reader) io.Reader {
	switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
	case "quoted-printable":
		return quotedprintable.NewReader(body)
	case "base64":
		return base64.NewDecoder(base64.StdEncoding, body)
	}
	return body
}

// decodeMailbox writes each message's headers as they are, and then its text and attachments decoded.
func decodeMailbox(to io.Writer, mailbox []byte) error {
	for _, saved := range envelope.Split(string(mailbox), -1) {
		if saved == "" {
			continue
		}
		message, err := mail.ReadMessage(strings.NewReader(saved))
		if err != nil {
			return err
		}
		body, err := io.ReadAll(message.Body)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(to, saved[:len(saved)-len(body)]); err != nil {
			return err
		}
		if err := decodePart(to, textproto.MIMEHeader(message.Header), bytes.NewReader(body), 0); err != nil {
			return err
		}
	}
	return nil
}

func decodePart(to io.Writer, header textproto.MIMEHeader, body io.Reader, depth int) error {
	kind, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // without a type it is plain text
	switch {
	case kind == "text/html" && depth > 0 || depth > maxNesting:
		return nil
	case !strings.HasPrefix(kind, "multipart/"):
		_, err := io.Copy(to, io.MultiReader(decoder(header, body), strings.NewReader("\n")))
		return err
	}
	for parts := multipart.NewReader(body, parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := decodePart(to, part.Header, part, depth+1); err != nil {
			return err
		}
	}
}
