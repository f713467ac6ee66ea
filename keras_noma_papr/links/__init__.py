"""The one link, and the constructors that choose its parts."""

from keras_noma_papr.links.coded_link import CodedLink
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.mimo_link import MIMOLink
from keras_noma_papr.links.noma_link import NOMALink
from keras_noma_papr.links.noma_ofdm_link import NOMAOFDMLink
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.links.random_bits import RandomBits

__all__ = ["CodedLink", "Link", "MIMOLink", "NOMALink", "NOMAOFDMLink", "OFDMLink", "RandomBits"]
