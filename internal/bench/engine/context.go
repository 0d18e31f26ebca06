package engine

// This file tells how many tokens of prompt and reply an engine has room for.

// Room is the context that one request has.
type Room struct {
	Tokens int // 0 if it is not known
	// Param is the one of the engine_params that sets it, or "".
	Param string
	// Source and Fix are clauses for a message. Fix is "" or begins with a comma.
	Source, Fix string
	// Guessed says that the engine chooses by the hardware, and that Tokens is its least.
	Guessed bool
}

func modelsRoom(_ map[string]any, modelContext int) Room {
	return Room{Tokens: modelContext, Source: "with this model"}
}

// roomSetBy is for an engine that gives each request the model's context, unless that argument says otherwise.
func roomSetBy(param string) func(map[string]any, int) Room {
	return func(params map[string]any, modelContext int) Room {
		tokens, given := numeric(params[param])
		if !given || tokens <= 0 {
			return modelsRoom(params, modelContext)
		}
		return Room{Tokens: int(tokens), Param: param, Source: "by " + param, Fix: ", or raise that"}
	}
}
