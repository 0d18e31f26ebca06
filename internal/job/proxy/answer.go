package proxy

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
)

func unanswered(w http.ResponseWriter, err error) {
	why := "it closed the connection, or sent no HTTP"
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		why = "no connection to it can be made"
	}
	refuse(w, http.StatusBadGateway, "wattmark's upstream did not answer: "+why)
}

// refuse answers in the shape of OpenAI's errors.
func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, map[string]any{"error": map[string]any{"message": message, "type": "wattmark_error", "code": status}})
}

func answer(w http.ResponseWriter, status int, document any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // a client that has gone needs no answer
}
