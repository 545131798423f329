"""The OPC UA server for MES and SCADA. It needs the extra `opcua`."""
