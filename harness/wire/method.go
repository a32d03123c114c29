package wire

import "fmt"

// Method is a class number in the high half and a method number in the low half.
type Method uint32

// The methods that stoat reads or writes.
const (
	ConnectionStart   Method = 10<<16 | 10
	ConnectionStartOk Method = 10<<16 | 11
	ConnectionTune    Method = 10<<16 | 30
	ConnectionTuneOk  Method = 10<<16 | 31
	ConnectionOpen    Method = 10<<16 | 40
	ConnectionOpenOk  Method = 10<<16 | 41
	ConnectionClose   Method = 10<<16 | 50
	ConnectionCloseOk Method = 10<<16 | 51

	ChannelOpen    Method = 20<<16 | 10
	ChannelOpenOk  Method = 20<<16 | 11
	ChannelClose   Method = 20<<16 | 40
	ChannelCloseOk Method = 20<<16 | 41

	ExchangeDeclare   Method = 40<<16 | 10
	ExchangeDeclareOk Method = 40<<16 | 11
	ExchangeDelete    Method = 40<<16 | 20
	ExchangeDeleteOk  Method = 40<<16 | 21
	ExchangeBind      Method = 40<<16 | 30
	ExchangeBindOk    Method = 40<<16 | 31
	ExchangeUnbind    Method = 40<<16 | 40
	ExchangeUnbindOk  Method = 40<<16 | 51

	QueueDeclare   Method = 50<<16 | 10
	QueueDeclareOk Method = 50<<16 | 11
	QueueBind      Method = 50<<16 | 20
	QueueBindOk    Method = 50<<16 | 21
	QueuePurge     Method = 50<<16 | 30
	QueuePurgeOk   Method = 50<<16 | 31
	QueueDelete    Method = 50<<16 | 40
	QueueDeleteOk  Method = 50<<16 | 41
	QueueUnbind    Method = 50<<16 | 50
	QueueUnbindOk  Method = 50<<16 | 51

	BasicConsume      Method = 60<<16 | 20
	BasicConsumeOk    Method = 60<<16 | 21
	BasicCancel       Method = 60<<16 | 30
	BasicCancelOk     Method = 60<<16 | 31
	BasicPublish      Method = 60<<16 | 40
	BasicReturn       Method = 60<<16 | 50
	BasicDeliver      Method = 60<<16 | 60
	BasicGet          Method = 60<<16 | 70
	BasicGetOk        Method = 60<<16 | 71
	BasicGetEmpty     Method = 60<<16 | 72
	BasicAck          Method = 60<<16 | 80
	BasicReject       Method = 60<<16 | 90
	BasicRecoverAsync Method = 60<<16 | 100
	BasicRecover      Method = 60<<16 | 110
	BasicRecoverOk    Method = 60<<16 | 111
	BasicNack         Method = 60<<16 | 120

	ConfirmSelect   Method = 85<<16 | 10
	ConfirmSelectOk Method = 85<<16 | 11

	TxSelect   Method = 90<<16 | 10
	TxCommit   Method = 90<<16 | 20
	TxCommitOk Method = 90<<16 | 21
	TxRollback Method = 90<<16 | 30
)

// String gives the class and method numbers, as the broker's errors do.
func (m Method) String() string { return fmt.Sprintf("%d.%d", uint32(m>>16), uint32(m&0xFFFF)) }
