package component

import "encoding/json"

// EnvelopeFlag makes any command print its result as an Envelope.
const EnvelopeFlag = "envelope"

// An Envelope is a command's result in both forms, for a component that shows the text and passes the JSON on.
type Envelope struct {
	Text   string          `json:"text"`
	Result json.RawMessage `json:"result"`
}
