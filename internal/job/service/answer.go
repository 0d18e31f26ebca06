package service

import (
	"encoding/json"
	"net/http"
)

// Refuse answers in the shape of OpenAI's errors.
func Refuse(w http.ResponseWriter, status int, message string) {
	Answer(w, status, map[string]any{"error": map[string]any{"message": message, "type": "wattmark_error", "code": status}})
}

// Answer sends a document as JSON.
func Answer(w http.ResponseWriter, status int, document any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // a client that has gone needs no answer
}
