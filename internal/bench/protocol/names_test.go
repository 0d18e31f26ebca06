package protocol

import (
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// flags is the spelling of a user of profile.
var flags = asFlags(
	setting.URL, setting.Model, setting.EndpointType, setting.Route, setting.Backend, setting.ExtraInputs, setting.Streaming,
	setting.InputFile, setting.TextBatch, setting.ImageWidth, setting.ImageHeight, setting.ExactOutput,
	setting.Concurrency, setting.RequestRate, setting.RequestTimeout, setting.StallTimeout,
)

func asFlags(settings ...notice.Setting) notice.Names {
	names := notice.Names{}
	for _, s := range settings {
		names[s] = "--" + string(s)
	}
	return names
}
