package protocol

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// The field numbers of the messages in Triton's grpc_service.proto and model_config.proto.
const (
	modelName = 1 // of every request about a model

	readyAnswer    = 1
	serverVersion  = 2
	metadataInputs = 4

	modelConfig      = 1
	configParameters = 14
	parameterText    = 1

	inferParameters = 4 // of the request and of its response
	inferTensors    = 5
	rawOutputs      = 6
	rawInputs       = 7

	tensorName     = 1
	tensorType     = 2
	tensorShape    = 3
	tensorContents = 5

	intContents    = 2
	uint64Contents = 5
	bytesContents  = 8

	entryKey      = 1
	entryValue    = 2
	boolParameter = 1

	streamError    = 1
	streamResponse = 2
)

func readModelMetadata(message []byte) (map[string]tensorSpec, error) {
	var d decoder
	inputs := map[string]tensorSpec{}
	for field, input := range d.fields(message) {
		if field != metadataInputs {
			continue
		}
		spec := tensorSpec{datatype: string(d.field(input, tensorType))}
		for field, sizes := range d.fields(input) {
			if field == tensorShape {
				spec.shape = append(spec.shape, d.varints(sizes)...)
			}
		}
		inputs[string(d.field(input, tensorName))] = spec
	}
	return inputs, d.err
}

func readModelParameter(message []byte, name string) (value string, err error) {
	var d decoder
	for field, entry := range d.fields(d.field(message, modelConfig)) {
		if field == configParameters && string(d.field(entry, entryKey)) == name {
			value = string(d.field(d.field(entry, entryValue), parameterText))
		}
	}
	return value, d.err
}

func inferRequest(c *Client, name string, model tritonModel, fields map[string]any) ([]byte, error) {
	// Without this, a back end that ends with an empty response sends no sign of the end.
	final := appendString(nil, entryKey, "triton_enable_empty_final_response")
	final = appendBytes(final, entryValue, appendVarint(nil, boolParameter, 1))
	message := appendBytes(appendString(nil, modelName, name), inferParameters, final)
	for _, input := range slices.Sorted(maps.Keys(fields)) {
		spec := model.inputs[input]
		shape, raw, ok := spec.encode(fields[input])
		if !ok {
			return nil, c.unfit("the model takes %s as %s, which its value does not fit; change it in %s", input, c.clean(spec.String()), runsetting.ExtraInputs)
		}
		header := appendString(appendString(nil, tensorName, input), tensorType, spec.datatype)
		for _, size := range shape {
			header = appendVarint(header, tensorShape, uint64(size))
		}
		message = appendBytes(appendBytes(message, inferTensors, header), rawInputs, raw)
	}
	return message, nil
}

func readInferResponse(message []byte, r *reader) error {
	var d decoder
	said := d.field(message, streamError)
	if len(said) > 0 && d.err == nil {
		return &serverText{reportedError, string(said)}
	}
	var space [2][8][]byte // enough for most, without allocating
	tensors := space[0][:0]
	raws := space[1][:0]
	r.complete = true // a server that marks no response as final ends with its status
	for field, value := range d.fields(d.field(message, streamResponse)) {
		switch field {
		case inferTensors:
			tensors = append(tensors, value)
		case rawOutputs:
			raws = append(raws, value)
		case inferParameters:
			if string(d.field(value, entryKey)) == "triton_final_response" {
				r.ended = isTrue(d.field(d.field(value, entryValue), boolParameter))
				r.complete = r.ended
			}
		}
	}
	for i, output := range tensors {
		elements := func(visit func(gjson.Result) error) error {
			if i < len(raws) {
				return eachElement(string(d.field(output, tensorType)), raws[i], visit)
			}
			return eachTyped(&d, d.field(output, tensorContents), visit)
		}
		if err := readOutput(string(d.field(output, tensorName)), elements, r); err != nil {
			return err
		}
	}
	return d.err
}

// eachTyped is eachElement for the protocol's other form, which KServe's own servers use.
func eachTyped(d *decoder, contents []byte, visit func(gjson.Result) error) error {
	for field, value := range d.fields(contents) {
		switch {
		case field == bytesContents:
			if err := visit(gjson.Result{Type: gjson.String, Str: string(value)}); err != nil {
				return err
			}
		case field >= intContents && field <= uint64Contents:
			for _, n := range d.varints(value) {
				if err := visit(number(float64(n))); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
