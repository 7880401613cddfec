package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// chatChunk is an event of a stream of chat completions. With Message in place of Delta, it is a whole answer.
type chatChunk struct {
	Model   string           `json:"model"`
	Choices []chunkChoice    `json:"choices"`
	Usage   *json.RawMessage `json:"usage"`
}

type chunkChoice struct {
	Delta        openai.ChatCompletionMessage `json:"delta,omitzero"`
	Message      openai.ChatCompletionMessage `json:"message"`
	Error        *apiError                    `json:"error,omitempty"`
	Finish       string                       `json:"finish_reason"`
	NativeFinish string                       `json:"native_finish_reason"`
}

// joinChat takes a reply for whole only if the stream has said why it ended.
func joinChat(stream events) ([]byte, error) {
	var whole chatChunk
	var choice chunkChoice
	var content, reasoning, declined strings.Builder
	isDone := false
	for data, err := range stream {
		if err != nil {
			return nil, err
		}
		isDone = string(data) == "[DONE]"
		if isDone {
			break
		}
		var chunk chatChunk
		if err := json.Unmarshal(data, &chunk); err != nil {
			return nil, err
		}
		whole.Model = cmp.Or(chunk.Model, whole.Model)
		whole.Usage = cmp.Or(chunk.Usage, whole.Usage)
		for _, part := range chunk.Choices {
			if part.Error != nil {
				return nil, part.Error.late()
			}
			content.WriteString(chatContent(part.Delta))
			reasoning.WriteString(part.Delta.ReasoningContent)
			declined.WriteString(part.Delta.Refusal)
			choice.Finish = cmp.Or(part.Finish, choice.Finish)
			choice.NativeFinish = cmp.Or(part.NativeFinish, choice.NativeFinish)
		}
	}
	switch {
	case choice.Finish == "" && isDone:
		// No wait would mend a server whose streams all end so. As a refusal, this turns streaming off.
		return nil, &refusal{status: http.StatusBadRequest, message: "the stream gave no reason for its end"}
	case choice.Finish == "", choice.Finish == "error":
		return nil, errBrokeOff
	}
	choice.Message.Content = content.String()
	choice.Message.ReasoningContent = reasoning.String()
	choice.Message.Refusal = declined.String()
	whole.Choices = []chunkChoice{choice}
	return json.Marshal(whole)
}
