package workload

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The Parquet library allocates whatever a file's headers claim, and follows them to any
// depth. No program recovers from running out of memory or of stack, so this file looks first.

const (
	maxParquetColumns = 4096
	// maxParquetParts is of row groups, chunks and the like in one header.
	maxParquetParts = 500_000
	maxThriftDepth  = 32
)

func checkFooter(data []byte) error {
	end := len(data) - 8
	if end < len(parquetMagic) || !bytes.HasSuffix(data, []byte(parquetMagic)) || int64(binary.LittleEndian.Uint32(data[end:])) > int64(end) {
		return damaged("its end is missing")
	}
	var footer format.FileMetaData
	if _, err := decodeHeader(data[end-int(binary.LittleEndian.Uint32(data[end:])):end], &footer); err != nil {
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
	protocol := new(thrift.CompactProtocol)
	unread := bytes.NewBuffer(data)
	s := skimmer{reader: protocol.NewReader(unread), unread: unread}
	if err = s.skim(thrift.STRUCT, 0); err == nil {
		err = thrift.NewDecoder(protocol.NewReader(bytes.NewReader(data))).Decode(into)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return unread.Bytes(), nil
}

// A skimmer passes over a value in Thrift's compact form, of the kinds that Parquet uses.
type skimmer struct {
	reader thrift.Reader
	unread *bytes.Buffer
	parts  int
}

func (s *skimmer) skim(kind thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth || s.parts > maxParquetParts {
		return fmt.Errorf("a header is over the limit of %d parts, or of %d deep", maxParquetParts, maxThriftDepth)
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = s.reader.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = s.reader.ReadInt64()
	case thrift.DOUBLE:
		_, err = s.reader.ReadFloat64()
	case thrift.BINARY:
		var n int
		n, err = s.reader.ReadLength()
		if err == nil && len(s.unread.Next(n)) < n {
			err = io.ErrUnexpectedEOF
		}
	case thrift.LIST:
		var list thrift.List
		for list, err = s.reader.ReadList(); err == nil && list.Size > 0; list.Size-- {
			if list.Type == thrift.STRUCT {
				s.parts++
			}
			err = s.skim(list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			field, err = s.reader.ReadField()
			if err != nil || field.Type == thrift.STOP {
				break
			}
			if field.Type != thrift.TRUE && field.Type != thrift.FALSE { // which are their own values
				err = s.skim(field.Type, depth+1)
			}
		}
	default:
		err = errors.New("a header holds a value of an unknown kind")
	}
	return err
}
