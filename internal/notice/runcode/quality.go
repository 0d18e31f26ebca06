package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Replies and their scores.
const (
	// RepliesLost: The replies could not be stored, so the run has no scores. Its energy stands.
	RepliesLost notice.Code = "replies_lost"

	// AnswersCutShort: Some replies ran to the limit on their length, and may have been cut before
	// their answer. Raise the limit.
	AnswersCutShort notice.Code = "answers_cut_short"

	// QuestionsUnasked: A run ended by time before all its questions were asked, so settings may be
	// scored on different ones. Lengthen it, or use fewer prompts.
	QuestionsUnasked notice.Code = "questions_unasked"

	// ScoringFailed: The scoring command gave a run no scores. Mend it, and resume the study.
	ScoringFailed notice.Code = "scoring_failed"

	// ScoredBehindTags: The scores are of prompts behind three random words, as a running server gets
	// them. Restart it and repeat the prompts, or let run start the engine.
	ScoredBehindTags notice.Code = "scored_behind_tags"

	// AgreementSampled: Sampled replies differ by chance, so their agreement is null. Decode greedily.
	AgreementSampled notice.Code = "agreement_sampled"

	// QualityMissed: A score is outside quality.at_least or quality.at_most, or is not known, so the
	// setting falls short.
	QualityMissed notice.Code = "quality_missed"
)
