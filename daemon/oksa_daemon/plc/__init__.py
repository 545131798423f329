"""The Modbus server and the handshake with the PLC."""
