package workload

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The Parquet library has no limits to set. It follows a header to any depth and allocates what
// a page claims, and no program recovers from running out of stack or of memory. So each header
// first goes through the library's own decoder here, where it can be stopped.

const (
	maxParquetColumns = 4096
	// A part is a row group, a chunk or the like in one header. Those that are open have been
	// announced and have not ended, so they bound how deep the decoder goes.
	maxParquetParts = 500_000
	maxOpenParts    = 100_000
)

func checkFooter(data []byte) error {
	end := len(data) - 4 - len(parquetMagic) // the footer's length lies between
	if end < len(parquetMagic) || !bytes.HasSuffix(data, []byte(parquetMagic)) {
		return damaged("its end is missing")
	}
	length := int64(binary.LittleEndian.Uint32(data[end:]))
	if length > int64(end) {
		return damaged("its end is missing")
	}
	var footer format.FileMetaData
	if _, err := decodeHeader(data[end-int(length):end], &footer); err != nil {
		return err
	}
	if len(footer.Schema) > maxParquetColumns {
		return fmt.Errorf("as a whole: it is over the limit of %d columns; export the prompts alone", maxParquetColumns)
	}
	return nil
}

func (c *columnReader) checkPages(chunk format.ColumnMetaData) (err error) {
	start := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	for rest := c.data[start : start+chunk.TotalCompressedSize]; len(rest) > 0; {
		var h format.PageHeader
		rest, err = decodeHeader(rest, &h)
		if err != nil {
			return err
		}
		values := max(h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues, h.DictionaryPageHeader.V.NumValues)
		if h.CompressedPageSize < 0 || int(h.CompressedPageSize) > len(rest) || h.UncompressedPageSize < 0 || values > maxPrompts {
			return damaged("a page has an impossible size")
		}
		c.pageBytes += int64(h.UncompressedPageSize)
		if c.pageBytes > maxUnpackedBytes {
			return tooMuchText()
		}
		rest = rest[h.CompressedPageSize:]
	}
	return nil
}

// decodeHeader decodes the header that begins data, and returns what follows it.
func decodeHeader(data []byte, into any) (rest []byte, err error) {
	unread := bytes.NewBuffer(data)
	limited := &limitedHeader{thriftReader: new(thrift.CompactProtocol).NewReader(unread)}
	err = thrift.NewDecoder(limited).Decode(into)
	switch {
	case errors.Is(err, errManyParts): // the decoder's own text would list every level
		return nil, damaged(errManyParts)
	case err != nil:
		return nil, damaged(err)
	}
	return unread.Bytes(), nil
}

var (
	errManyParts   = fmt.Errorf("a header is over the limit of %d parts, or of %d in one list or within each other", maxParquetParts, maxOpenParts)
	errUnknownKind = errors.New("a header holds a kind of value that Parquet does not use")
)

// thriftReader lets the interface be embedded, though it has a method called Reader.
type thriftReader = thrift.Reader

// A limitedHeader counts the parts of a header as the decoder asks for them.
type limitedHeader struct {
	thriftReader
	parts, open int
}

func (h *limitedHeader) ReadField() (thrift.Field, error) {
	field, err := h.thriftReader.ReadField()
	switch {
	case err != nil:
		return field, err
	case field.Type == thrift.SET || field.Type == thrift.MAP:
		return field, errUnknownKind
	case field.Type == thrift.STRUCT:
		h.open++
	case field.Type == thrift.STOP:
		h.open--
	}
	if h.parts > maxParquetParts || h.open > maxOpenParts {
		return field, errManyParts
	}
	return field, nil
}

func (h *limitedHeader) ReadList() (thrift.List, error) {
	list, err := h.thriftReader.ReadList()
	switch list.Type {
	case thrift.LIST, thrift.SET, thrift.MAP:
		return list, errUnknownKind
	case thrift.STRUCT:
		h.parts += max(int(list.Size), 0)
		h.open += max(int(list.Size), 0)
	}
	return list, err
}
