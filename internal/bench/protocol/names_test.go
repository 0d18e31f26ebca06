package protocol

import (
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// flags is the spelling of a user of profile.
var flags = asFlags(
	runsetting.URL, runsetting.Model, runsetting.EndpointType, runsetting.Route, runsetting.Backend, runsetting.ExtraInputs, setting.Streaming,
	runsetting.InputFile, runsetting.TextBatch, runsetting.ImageWidth, runsetting.ImageHeight, setting.ExactOutput,
	setting.Concurrency, runsetting.RequestRate, runsetting.RequestTimeout, runsetting.StallTimeout,
)

func asFlags(settings ...notice.Setting) notice.Names {
	names := notice.Names{}
	for _, s := range settings {
		names[s] = "--" + string(s)
	}
	return names
}
