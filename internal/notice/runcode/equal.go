package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Equal work, and what a plan checks.
const (
	// EngineCannot: An engine has no way to keep to a setting that the others do, so its work may differ.
	// Compare the token counts in the study's table.
	EngineCannot notice.Code = "engine_cannot"

	// EnginesDiffer: Some of a study's engines add a chat template, split text differently, or sample in
	// their own way. Give them the same endpoint type, tokenizer and sampling_params.
	EnginesDiffer notice.Code = "engines_differ"

	// NotChecked: An engine's arguments or its model could not be checked ahead, so a mistake in them
	// would show only when a run starts.
	NotChecked notice.Code = "not_checked"

	// ContextTight: The longest prompt and reply that the settings allow may not fit the engine's context.
	// Lower the limits, or raise the context.
	ContextTight notice.Code = "context_tight"
)
