"""This package takes HL7 v2 messages over MLLP. It is a client of the services, as the web page is."""
